// Serves oidc-provider on a free loopback port, and prints its issuer. Any password signs in.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const LIFE = 1000 * 365 * 86400;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://localhost:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  // Other tests put the service's clock forward by years.
  ttl: { IdToken: LIFE, ClientCredentials: LIFE },
  claims: { openid: ["sub", "roles"] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, roles: sub === "dana" ? ["stewards"] : [] }),
  }),
  extraTokenClaims: (_, token) => (token.kind === "ClientCredentials" ? { roles: ["bots"] } : {}),
  features: {
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: "", accessTokenFormat: "jwt" }),
    },
  },
});
server.on("request", provider.callback());
console.log(issuer);
