# The server, with the model inside. docs/how-to/deployment.md says how to run it.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# `s3` brings boto3, for a ledger in a bucket and for KMS.
ARG EXTRAS=s3
ENV HF_HOME=/opt/memsteward/models MEMSTEWARD_HOME=/opt/memsteward/home
COPY . /opt/source
RUN python -m venv /opt/memsteward/venv
RUN /opt/memsteward/venv/bin/pip install --no-cache-dir "/opt/source[${EXTRAS}]"
RUN mkdir /opt/memsteward/home && /opt/memsteward/venv/bin/memsteward download-models
RUN chmod -R a+rX,go-w /opt/memsteward

FROM ${BASE}
COPY --from=build /opt/memsteward /opt/memsteward
# The server cannot write to its home, so it never makes a key or a ledger that would end with the
# container. A volume mounted on the folder below takes its owner, and can hold the ledger.
ENV HF_HOME=/opt/memsteward/models MEMSTEWARD_HOME=/opt/memsteward/home
ENV PATH=/opt/memsteward/venv/bin:${PATH} PYTHONUNBUFFERED=1
RUN install -d -m 700 -o 10001 -g 10001 /opt/ledger
USER 10001:10001
EXPOSE 8750
HEALTHCHECK --interval=15s --timeout=15s --start-period=120s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8750); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memsteward"]
# No first tenant, since its admin key would be printed into the container's log.
CMD ["serve", "--host", "0.0.0.0", "--no-first-tenant"]
