-- Run by the superuser at Postgres's first start. memsteward's own login only owns its database.
\getenv password DATABASE_PASSWORD
CREATE ROLE memsteward LOGIN PASSWORD :'password';
CREATE ROLE memsteward_service;
GRANT memsteward_service, pg_checkpoint TO memsteward;
CREATE DATABASE memsteward OWNER memsteward;
\connect memsteward
CREATE EXTENSION vector;
GRANT EXECUTE ON FUNCTION pg_switch_wal, pg_ls_waldir TO memsteward;
