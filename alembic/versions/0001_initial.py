"""The first schema."""

from alembic import op

revision = "0001"
down_revision = None

PARTITIONS = 16

TABLES = """
CREATE SCHEMA memsteward_keys;

CREATE TABLE deployment (
    id uuid NOT NULL,
    created_at timestamptz NOT NULL,
    embedding_model text,
    embedding_revision text,
    last_generation integer NOT NULL,
    reindexing_for text,
    is_restoring boolean NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE memsteward_keys.deployment_keys (
    deployment_id uuid NOT NULL,
    wrapped bytea NOT NULL,
    PRIMARY KEY (deployment_id)
);

CREATE TABLE ledger_marks (
    sequence bigint NOT NULL,
    settled boolean NOT NULL,
    PRIMARY KEY (sequence)
);

CREATE TABLE remains (
    id uuid NOT NULL,
    table_name text,
    in_space uuid,
    since timestamptz NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE tenants (
    tenant_id uuid NOT NULL,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    stamp uuid NOT NULL,
    generation integer NOT NULL,
    model_revision text,
    next_generation integer,
    PRIMARY KEY (tenant_id)
);
CREATE UNIQUE INDEX tenants_name ON tenants (name);

CREATE TABLE memsteward_keys.tenant_keys (
    tenant_id uuid NOT NULL,
    wrapped bytea NOT NULL,
    PRIMARY KEY (tenant_id)
);

CREATE TABLE api_keys (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    secret_hash bytea NOT NULL,
    sealed_grant bytea NOT NULL,
    makers uuid[] NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    revoked_at timestamptz,
    PRIMARY KEY (id)
);
CREATE INDEX api_keys_listing ON api_keys (tenant_id, created_at);
CREATE UNIQUE INDEX api_keys_secret ON api_keys (secret_hash);
CREATE INDEX api_keys_tokens ON api_keys (tenant_id, expires_at) WHERE makers <> '{}';

CREATE TABLE sign_ins (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    secret_hash bytea NOT NULL,
    is_link boolean NOT NULL,
    sealed_grant bytea NOT NULL,
    key_id uuid,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX sign_ins_expiring ON sign_ins (tenant_id, expires_at);
CREATE UNIQUE INDEX sign_ins_secret ON sign_ins (secret_hash);

CREATE TABLE oidc_providers (
    tenant_id uuid NOT NULL,
    id uuid NOT NULL,
    sealed_settings bytea NOT NULL,
    PRIMARY KEY (tenant_id)
);

CREATE TABLE policy_versions (
    tenant_id uuid NOT NULL,
    kind text NOT NULL,
    version bigint NOT NULL,
    sealed_document bytea NOT NULL,
    created_at timestamptz NOT NULL,
    key_id uuid,
    applied_at timestamptz,
    PRIMARY KEY (tenant_id, kind, version)
);

CREATE TABLE audit_entries (
    tenant_id uuid NOT NULL,
    at timestamptz NOT NULL,
    id uuid NOT NULL,
    key_id uuid,
    token_id uuid,
    action text NOT NULL,
    record_ids text[] NOT NULL,
    counts jsonb NOT NULL,
    mac bytea NOT NULL,
    sequence bigint,
    previous bytea,
    link bytea,
    PRIMARY KEY (tenant_id, at, id)
);
CREATE INDEX audit_entries_chain ON audit_entries (tenant_id, sequence) WHERE sequence IS NOT
    NULL;
CREATE INDEX audit_entries_unchained ON audit_entries (tenant_id, at, id) WHERE sequence IS NULL;

CREATE TABLE events (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    type text NOT NULL,
    revision integer NOT NULL,
    tenant_id uuid NOT NULL,
    at timestamptz NOT NULL,
    position bigint,
    readers text[] NOT NULL,
    purposes text[] NOT NULL,
    sensitivity text NOT NULL,
    prefixes bigint[] NOT NULL,
    PRIMARY KEY (space, record_id, type, revision)
);
CREATE INDEX events_order ON events (tenant_id, position);

CREATE TABLE event_heads (
    tenant_id uuid NOT NULL,
    position bigint NOT NULL,
    pruned_through bigint NOT NULL,
    PRIMARY KEY (tenant_id)
);

CREATE TABLE known_prefixes (
    tenant_id uuid NOT NULL,
    hash bigint NOT NULL,
    PRIMARY KEY (tenant_id, hash)
);

CREATE TABLE idempotency_records (
    tenant_id uuid NOT NULL,
    key_hash bytea NOT NULL,
    body_hash bytea NOT NULL,
    result jsonb NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, key_hash)
);
CREATE INDEX idempotency_records_expiring ON idempotency_records (tenant_id, expires_at);

CREATE TABLE holds (
    tenant_id uuid NOT NULL,
    id uuid NOT NULL,
    held_space uuid NOT NULL,
    sealed_details bytea,
    created_at timestamptz NOT NULL,
    released_at timestamptz,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX holds_in_force ON holds (tenant_id, held_space) WHERE released_at IS NULL;

CREATE TABLE erasures (
    tenant_id uuid NOT NULL,
    id uuid NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    requester_hash bytea NOT NULL,
    counts jsonb NOT NULL,
    requester_counts jsonb NOT NULL,
    read_by_runs jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    completed_at timestamptz,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX erasures_unfinished ON erasures (tenant_id, created_at) WHERE completed_at IS NULL;

CREATE TABLE erasure_targets (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision integer NOT NULL,
    erasure_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    record_type text NOT NULL,
    PRIMARY KEY (space, record_id, revision, erasure_id)
);
CREATE INDEX erasure_targets_erasure ON erasure_targets (erasure_id, space);

CREATE TABLE redaction_tasks (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    erasure_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    is_reader boolean NOT NULL,
    is_open_to_requester boolean NOT NULL,
    is_counted boolean NOT NULL,
    is_done boolean NOT NULL,
    PRIMARY KEY (space, record_id, erasure_id)
);
CREATE INDEX redaction_tasks_erasure ON redaction_tasks (erasure_id, space, record_id);

CREATE TABLE cutoffs (
    space uuid NOT NULL,
    erasure_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    through bigint NOT NULL,
    announced boolean NOT NULL,
    PRIMARY KEY (space, erasure_id)
);

CREATE TABLE erased_origins (
    space uuid NOT NULL,
    origin_hash bytea NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (space, origin_hash)
);

CREATE TABLE owners (
    space uuid NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    last_id bigint NOT NULL,
    PRIMARY KEY (space)
);
CREATE INDEX owners_listing ON owners (tenant_id, space);

CREATE TABLE memories (
    space uuid NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    hidden_at timestamptz,
    kind text NOT NULL,
    tags text[] NOT NULL,
    source text NOT NULL,
    trust text NOT NULL,
    readers text[] NOT NULL,
    purposes text[] NOT NULL,
    sensitivity text NOT NULL,
    key_hash bigint,
    namespace_hashes bigint[] NOT NULL,
    observed_at timestamptz NOT NULL,
    changed_at timestamptz NOT NULL,
    waiting_since timestamptz,
    asked_expiry timestamptz,
    inherited_expiry timestamptz,
    archived_at timestamptz,
    status text NOT NULL,
    revision integer NOT NULL,
    pending_revision integer,
    last_revision integer NOT NULL,
    updated_at timestamptz NOT NULL,
    used_at timestamptz,
    watches_use boolean NOT NULL,
    review_at timestamptz,
    confirmed_at timestamptz,
    archive_at timestamptz,
    unarchived_at timestamptz,
    outcome_score float,
    PRIMARY KEY (space, id),
    CONSTRAINT memories_status CHECK (status = 'active' OR pending_revision = revision)
);
CREATE INDEX memories_archiving ON memories (tenant_id, archive_at) WHERE archive_at IS NOT NULL
    AND archived_at IS NULL;
CREATE INDEX memories_expiring ON memories (tenant_id, expires_at) WHERE expires_at IS NOT NULL
    AND hidden_at IS NULL;
CREATE INDEX memories_hidden ON memories (tenant_id, space) WHERE hidden_at IS NOT NULL;
CREATE INDEX memories_labelled ON memories (space) WHERE sensitivity <> 'normal' OR readers <>
    '{}' OR purposes <> '{}';
CREATE INDEX memories_listing ON memories (tenant_id, id);
CREATE INDEX memories_slot ON memories (space, key_hash) WHERE key_hash IS NOT NULL;
CREATE INDEX memories_waiting ON memories (tenant_id, id) WHERE pending_revision IS NOT NULL;

CREATE TABLE revisions (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    number integer NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    kind text NOT NULL,
    tags text[] NOT NULL,
    source text NOT NULL,
    trust text NOT NULL,
    readers text[] NOT NULL,
    purposes text[] NOT NULL,
    sensitivity text NOT NULL,
    key_hash bigint,
    namespace_hashes bigint[] NOT NULL,
    observed_at timestamptz NOT NULL,
    changed_at timestamptz NOT NULL,
    waiting_since timestamptz,
    asked_expiry timestamptz,
    inherited_expiry timestamptz,
    archived_at timestamptz,
    fingerprint bytea,
    origin_hash bytea,
    ref_hash bytea,
    purges_history boolean NOT NULL,
    created_at timestamptz NOT NULL,
    active_from timestamptz,
    active_until timestamptz,
    expires_at timestamptz,
    hidden_at timestamptz,
    PRIMARY KEY (space, record_id, number),
    CONSTRAINT revisions_memory FOREIGN KEY (space, record_id)
        REFERENCES memories (space, id)
);
CREATE INDEX revisions_expiring ON revisions (tenant_id, expires_at) WHERE expires_at IS NOT
    NULL AND hidden_at IS NULL;
CREATE INDEX revisions_fingerprint ON revisions (space, fingerprint);
CREATE INDEX revisions_hidden ON revisions (tenant_id, space) WHERE hidden_at IS NOT NULL;
CREATE INDEX revisions_ref ON revisions (ref_hash) WHERE ref_hash IS NOT NULL;

CREATE TABLE chunks (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision integer NOT NULL,
    number integer NOT NULL,
    generation integer NOT NULL,
    tenant_id uuid NOT NULL,
    words integer NOT NULL,
    episode bigint NOT NULL,
    speaker bytea NOT NULL,
    terms bytea NOT NULL,
    vector halfvec NOT NULL,
    PRIMARY KEY (space, record_id, revision, number, generation)
) PARTITION BY HASH (space);

CREATE TABLE chunk_blocks (
    space uuid NOT NULL,
    generation integer NOT NULL,
    first_id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    last_id bigint NOT NULL,
    packed bytea NOT NULL,
    PRIMARY KEY (space, generation, first_id)
) PARTITION BY HASH (space);

CREATE TABLE packing_tasks (
    space uuid NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (space)
);
CREATE INDEX packing_tasks_due ON packing_tasks (tenant_id);

CREATE TABLE reindex_tasks (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (space, record_id, id)
);
CREATE INDEX reindex_tasks_tenant ON reindex_tasks (tenant_id, space);

CREATE TABLE cache_entries (
    space uuid NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    hidden_at timestamptz,
    key_hash bytea NOT NULL,
    asked_expiry timestamptz NOT NULL,
    used_at timestamptz,
    PRIMARY KEY (space, id)
);
CREATE INDEX cache_entries_expiring ON cache_entries (tenant_id, expires_at) WHERE expires_at IS
    NOT NULL AND hidden_at IS NULL;
CREATE INDEX cache_entries_hidden ON cache_entries (tenant_id, space) WHERE hidden_at IS NOT
    NULL;
CREATE INDEX cache_entries_key ON cache_entries (space, key_hash);

CREATE TABLE runs (
    space uuid NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    hidden_at timestamptz,
    status text NOT NULL,
    message_count bigint NOT NULL,
    patch_count bigint NOT NULL,
    tokens bigint NOT NULL,
    errors bigint NOT NULL,
    seconds float NOT NULL,
    maker text NOT NULL,
    readers text[] NOT NULL,
    external_hash bytea,
    parent_space uuid,
    parent_id bigint,
    budget jsonb NOT NULL,
    revision bigint NOT NULL,
    action_count bigint NOT NULL,
    record_count bigint NOT NULL,
    reported_seconds float NOT NULL,
    score float,
    lease uuid,
    lease_until timestamptz,
    updated_at timestamptz NOT NULL,
    finished_at timestamptz,
    PRIMARY KEY (space, id)
);
CREATE INDEX runs_expiring ON runs (tenant_id, expires_at) WHERE expires_at IS NOT NULL AND
    hidden_at IS NULL;
CREATE INDEX runs_external ON runs (space, external_hash) WHERE external_hash IS NOT NULL;
CREATE INDEX runs_hidden ON runs (tenant_id, space) WHERE hidden_at IS NOT NULL;
CREATE INDEX runs_listing ON runs (tenant_id, id);

CREATE TABLE run_steps (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    status text NOT NULL,
    message_count bigint NOT NULL,
    patch_count bigint NOT NULL,
    tokens bigint NOT NULL,
    errors bigint NOT NULL,
    seconds float NOT NULL,
    new_messages integer NOT NULL,
    has_patch boolean NOT NULL,
    by_token boolean NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (space, record_id, revision),
    CONSTRAINT run_steps_run FOREIGN KEY (space, record_id)
        REFERENCES runs (space, id)
);
CREATE INDEX run_steps_messages ON run_steps (space, record_id, message_count)
    WHERE new_messages > 0;
CREATE INDEX run_steps_patches ON run_steps (space, record_id, patch_count) WHERE has_patch;

CREATE TABLE run_snapshots (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    patch_count bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (space, record_id, patch_count),
    CONSTRAINT run_snapshots_run FOREIGN KEY (space, record_id)
        REFERENCES runs (space, id)
);

CREATE TABLE run_actions (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    number bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    key_hash bytea NOT NULL,
    fingerprint bytea,
    claimant_hash bytea,
    status text NOT NULL,
    needs_approval boolean NOT NULL,
    approved_at timestamptz,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (space, record_id, number),
    CONSTRAINT run_actions_run FOREIGN KEY (space, record_id)
        REFERENCES runs (space, id)
);
CREATE UNIQUE INDEX run_actions_key ON run_actions (space, record_id, key_hash);
CREATE INDEX run_actions_open ON run_actions (space, record_id, number) WHERE status NOT IN
    ('completed', 'failed');

CREATE TABLE run_records (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    number bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    name_hashes bytea NOT NULL,
    position bigint NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (space, record_id, number),
    CONSTRAINT run_records_run FOREIGN KEY (space, record_id)
        REFERENCES runs (space, id)
);
CREATE UNIQUE INDEX run_records_name ON run_records (space, record_id, name_hashes);
CREATE INDEX run_records_order ON run_records (space, record_id, position, number);

CREATE TABLE promotion_marks (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision bigint NOT NULL,
    examined_after bigint NOT NULL,
    examined_through bigint NOT NULL,
    tenant_id uuid NOT NULL,
    PRIMARY KEY (space, record_id, revision, examined_after, examined_through),
    CONSTRAINT promotion_marks_run FOREIGN KEY (space, record_id)
        REFERENCES runs (space, id)
);

CREATE TABLE contexts (
    space uuid NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    hidden_at timestamptz,
    run_id bigint,
    run_revision integer,
    PRIMARY KEY (space, id)
);
CREATE INDEX contexts_expiring ON contexts (tenant_id, expires_at) WHERE expires_at IS NOT NULL
    AND hidden_at IS NULL;
CREATE INDEX contexts_hidden ON contexts (tenant_id, space) WHERE hidden_at IS NOT NULL;
CREATE INDEX contexts_of_run ON contexts (space, run_id, id) WHERE run_id IS NOT NULL;

CREATE TABLE requests (
    space uuid NOT NULL,
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    type text NOT NULL,
    status text NOT NULL,
    memory_space uuid,
    memory_id bigint,
    note_id bigint,
    erasure_ids uuid[] NOT NULL,
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    closed_at timestamptz,
    PRIMARY KEY (space, id)
);
CREATE INDEX requests_id ON requests (tenant_id, id);
CREATE INDEX requests_listing ON requests (tenant_id, created_at);
CREATE INDEX requests_open ON requests (tenant_id, due_at) WHERE status = 'open';

CREATE TABLE request_notes (
    space uuid NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    key_id bigint NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    hidden_at timestamptz,
    request_id uuid NOT NULL,
    PRIMARY KEY (space, id)
);
CREATE INDEX request_notes_expiring ON request_notes (tenant_id, expires_at) WHERE expires_at IS
    NOT NULL AND hidden_at IS NULL;
CREATE INDEX request_notes_hidden ON request_notes (tenant_id, space) WHERE hidden_at IS NOT
    NULL;

CREATE TABLE held_copies (
    space uuid NOT NULL,
    key_id bigint NOT NULL,
    record_id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    sealed bytea NOT NULL,
    original_place text NOT NULL,
    retired_at timestamptz NOT NULL,
    PRIMARY KEY (space, key_id, record_id)
);

CREATE TABLE edges (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    revision integer NOT NULL,
    source_space uuid NOT NULL,
    source_id bigint NOT NULL,
    source_revision integer NOT NULL,
    tenant_id uuid NOT NULL,
    record_type text NOT NULL,
    source_type text NOT NULL,
    is_bridge boolean NOT NULL,
    PRIMARY KEY (space, record_id, revision, source_space, source_id, source_revision)
);
CREATE INDEX edges_source ON edges (source_space, source_id);
CREATE INDEX edges_subjects ON edges (tenant_id) WHERE source_type = 'owner';

CREATE TABLE memsteward_keys.record_keys (
    space uuid NOT NULL,
    record_id bigint NOT NULL,
    id bigint NOT NULL,
    tenant_id uuid NOT NULL,
    wrapped bytea NOT NULL,
    is_replacement boolean NOT NULL,
    PRIMARY KEY (space, record_id, id)
) PARTITION BY HASH (space);
"""

# Row-level security: a condition, and the tables that it guards.
WALLS = {
    """
    coalesce(current_setting('memsteward.tenant', true), '') IN ('', tenant_id::text)
    """: [
        "tenants",
        "memsteward_keys.tenant_keys",
        "api_keys",
        "sign_ins",
        "oidc_providers",
        "policy_versions",
    ],
    """
    CASE WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid THEN true
    ELSE false END
    """: [
        "audit_entries",
        "events",
        "event_heads",
        "known_prefixes",
        "idempotency_records",
        "holds",
        "erasures",
        "erasure_targets",
        "redaction_tasks",
        "cutoffs",
        "erased_origins",
        "owners",
        "packing_tasks",
        "requests",
        "edges",
        "memsteward_keys.record_keys",
    ],
    """
    CASE WHEN current_setting('memsteward.sole', true) = tenant_id::text || space::text THEN
    true WHEN tenant_id = nullif(current_setting('memsteward.tenant', true), '')::uuid THEN
    (current_setting('memsteward.spaces', true) = '*' OR
    strpos(current_setting('memsteward.spaces', true), space::text) > 0) AND true ELSE false END
    """: [
        "revisions",
        "chunks",
        "chunk_blocks",
        "reindex_tasks",
        "cache_entries",
        "runs",
        "run_steps",
        "run_snapshots",
        "run_actions",
        "run_records",
        "promotion_marks",
        "contexts",
        "request_notes",
        "held_copies",
    ],
    """
    CASE WHEN current_setting('memsteward.sole', true) = tenant_id::text || space::text THEN
    ((sensitivity = 'normal' AND readers = '{}' AND purposes = '{}') OR
    (current_setting('memsteward.governed', true) = '*' OR
    strpos(current_setting('memsteward.governed', true), space::text) > 0) OR
    (strpos(current_setting('memsteward.sensitivities', true), sensitivity) > 0 AND
    (cardinality(readers) = 0 OR readers && current_setting('memsteward.readers', true)::text[])
    AND (cardinality(purposes) = 0 OR purposes &&
    current_setting('memsteward.purposes', true)::text[]))) WHEN tenant_id =
    nullif(current_setting('memsteward.tenant', true), '')::uuid THEN
    (current_setting('memsteward.spaces', true) = '*' OR
    strpos(current_setting('memsteward.spaces', true), space::text) > 0) AND ((sensitivity =
    'normal' AND readers = '{}' AND purposes = '{}') OR
    (current_setting('memsteward.governed', true) = '*' OR
    strpos(current_setting('memsteward.governed', true), space::text) > 0) OR
    (strpos(current_setting('memsteward.sensitivities', true), sensitivity) > 0 AND
    (cardinality(readers) = 0 OR readers && current_setting('memsteward.readers', true)::text[])
    AND (cardinality(purposes) = 0 OR purposes &&
    current_setting('memsteward.purposes', true)::text[]))) ELSE false END
    """: ["memories"],
}

# These are scrubbed from the disk a partition at a time. Planner statistics would keep samples
# of the listed columns where no scrub reaches.
PARTITIONED = {
    "chunks": ["speaker", "terms", "vector"],
    "chunk_blocks": ["packed"],
    "memsteward_keys.record_keys": ["wrapped"],
}


def upgrade() -> None:
    op.execute(TABLES)
    for table, unsampled in PARTITIONED.items():
        for number in range(PARTITIONS):
            op.execute(
                f"CREATE TABLE {table}_p{number} PARTITION OF {table} "
                f"FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {number})"
            )
        for column in unsampled:
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")
    for condition, tables in WALLS.items():
        for table in tables:
            op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
            op.execute(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")
            op.execute(f"CREATE POLICY wall ON {table} USING ({condition})")
