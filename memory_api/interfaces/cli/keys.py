"""Commands for tenants and API keys. They need no key, so they can replace a lost admin key."""

import json
from typing import Annotated, Any

import typer

from memory_api.core.ids import DEFAULT_TENANT
from memory_api.interfaces.cli.common import AsJson, TenantName, opened

tenants = typer.Typer(help="Create and list tenants.", no_args_is_help=True)
app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)

Repeated = Annotated[list[str] | None, typer.Option(help="May be repeated.")]


@tenants.command("create")
def create_tenant(name: str, as_json: AsJson = False) -> None:
    """Create a tenant, and print its admin key."""
    from memory_api.governance import tenants as tenancy

    with opened() as services:
        key = tenancy.create_tenant(services, name).secret
        _show_secret({"tenant": name, "key": key}, as_json)


@tenants.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    with opened() as services:
        names = [tenant.name for tenant in services.all_tenants()]
    typer.echo(json.dumps(names) if as_json else "\n".join(names))


@app.command("create")
def create_key(
    role: Annotated[str, typer.Option(help="admin, agent or user.")],
    principal: Annotated[str, typer.Option(help="Whose key it is, such as agent:support.")],
    owner: Repeated = None,
    owner_prefix: Repeated = None,
    read_owner: Repeated = None,
    group: Repeated = None,
    purpose: Repeated = None,
    clearance: Annotated[str, typer.Option(help="normal, personal or restricted.")] = "personal",
    expires_at: Annotated[str | None, typer.Option(help="An RFC 3339 time.")] = None,
    console_links: bool = False,
    tenant: TenantName = DEFAULT_TENANT,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it."""
    from memory_api.core.validation import validated
    from memory_api.governance.identity import doubtful_names, keys
    from memory_api.governance.identity.schemas import KeyRequest
    from memory_api.store.caller import Caller

    fields = {
        "role": role,
        "principal": principal,
        "owners": owner,
        "owner_prefixes": owner_prefix,
        "read_owners": read_owner,
        "groups": group or [],
        "purposes": purpose or [],
        "clearance": clearance,
        "expires_at": expires_at,
        "console_links": console_links,
    }
    request = validated(KeyRequest, fields)
    with opened() as services:
        caller = Caller.service(services.tenant_named(tenant))
        issued = keys.create_key(services, caller, request.grant(), request.expires_at)
        _show_secret({"id": str(issued.id), "key": issued.secret}, as_json)
    for warning in doubtful_names.warnings(request):
        typer.echo(f"Warning: {warning}", err=True)


@app.command("list")
def list_keys(tenant: TenantName = DEFAULT_TENANT, as_json: AsJson = False) -> None:
    """List the keys that have not been revoked."""
    from memory_api.core.paging import PageRequest
    from memory_api.governance.identity import keys
    from memory_api.store.caller import Caller

    with opened() as services:
        caller = Caller.service(services.tenant_named(tenant))
        found = keys.list_keys(services, caller, PageRequest(limit=2**31)).items
    if as_json:
        typer.echo(json.dumps([key.model_dump(mode="json") for key in found]))
    else:
        for key in found:
            typer.echo(f"{key.id}  {key.role:<5}  {json.dumps(key.principal, ensure_ascii=False)}")


@app.command("revoke")
def revoke_key(key_id: str, tenant: TenantName = DEFAULT_TENANT) -> None:
    """Revoke a key, and every token made from it."""
    from memory_api.core.ids import parse_uuid
    from memory_api.governance.identity import keys
    from memory_api.store.caller import Caller

    with opened() as services:
        keys.revoke_key(services, Caller.service(services.tenant_named(tenant)), parse_uuid(key_id))
    typer.echo("Revoked.")


def _show_secret(fields: dict[str, Any], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(fields))
    else:
        typer.echo("\n".join(f"{name}: {value}" for name, value in fields.items()))
        typer.echo("The key is shown only this once.", err=True)
