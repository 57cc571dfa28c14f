# One server and its Postgres. docs/how-to/deployment.md says how to make the secrets in .env.
name: memsteward

services:
  memsteward:
    build: .
    environment:
      MEMSTEWARD_DATABASE_URL: postgresql://memsteward@postgres/memsteward
      PGPASSWORD: ${DATABASE_PASSWORD:?put a password for memsteward's login in .env}
      MEMSTEWARD_MASTER_KEY: ${MEMSTEWARD_MASTER_KEY:?put a master key in .env, and back it up}
      MEMSTEWARD_LEDGER_DIR: /opt/ledger
      MEMSTEWARD_PUBLIC_URL: ${MEMSTEWARD_PUBLIC_URL:-}
    ports:
      - 127.0.0.1:8750:8750  # Plain HTTP: put a TLS proxy in front.
    volumes:
      - ledger:/opt/ledger
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    # The first lets a scrub clear the WAL. The second keeps rows out of error messages.
    command: [postgres, -c, wal_recycle=off, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password for the superuser in .env}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?put a password for memsteward's login in .env}
    volumes:
      - database:/var/lib/postgresql
      - ./docker/init.sql:/docker-entrypoint-initdb.d/memsteward.sql:ro
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # By TCP, which is off while the first start runs init.sql.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      retries: 24

volumes:
  database:
  # Apart from the database, so that restoring one volume cannot undo an erasure, and external, so
  # that `down --volumes` leaves it.
  ledger:
    name: memsteward-ledger
    external: true
