"""Conversations."""

from memory_api.db.migrations import run_each

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    run_each("""
        ALTER TABLE memories ADD part_of bigint;
        ALTER TABLE owners ADD timezone text;
        ALTER TABLE runs ADD conversation jsonb;
        ALTER TABLE guards ADD asker bigint;
        CREATE INDEX guards_waiting ON guards (asker) WHERE asker IS NOT NULL;
        ALTER TABLE promotion_marks ADD with_episodes boolean NOT NULL DEFAULT false;
        ALTER TABLE promotion_marks DROP CONSTRAINT promotion_marks_pkey;
        ALTER TABLE promotion_marks ADD PRIMARY KEY
            (space, record_id, revision, examined_after, examined_through, with_episodes);

        CREATE TABLE known_messages (
            space uuid NOT NULL,
            conversation bytea NOT NULL,
            number bigint NOT NULL,
            tenant_id uuid NOT NULL,
            follows bigint,
            text_hash bytea NOT NULL,
            gaps integer[],
            rest_hash bytea,
            detected integer,
            id_hash bytea,
            origin_hash bytea NOT NULL,
            run_id bigint NOT NULL,
            PRIMARY KEY (space, conversation, number)
        );
        CREATE INDEX known_messages_text ON known_messages (space, text_hash);
        CREATE INDEX known_messages_id ON known_messages (space, id_hash)
            WHERE id_hash IS NOT NULL;

        CREATE TABLE context_askers (
            space uuid NOT NULL,
            record_id bigint NOT NULL,
            asker bigint NOT NULL,
            tenant_id uuid NOT NULL,
            PRIMARY KEY (space, record_id, asker)
        );
        CREATE INDEX context_askers_asker ON context_askers (asker, record_id);
    """)
    for table in ("known_messages", "context_askers"):
        run_each(f"""
            ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
            ALTER TABLE {table} FORCE ROW LEVEL SECURITY;
            CREATE POLICY wall ON {table} USING (
                CASE WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid
                THEN true ELSE false END
            );
        """)
