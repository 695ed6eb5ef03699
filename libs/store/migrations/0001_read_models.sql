-- The read models. Users' JSON is text, because jsonb reorders keys and refuses \u0000.
--
-- Every list has one index that gives its rows in order. Left to its statistics, the planner would often walk a wider
-- index and filter, which never ends for a rare app or status. So the wider indexes are out of its reach unless a
-- query repeats their predicate `id >= 0`, which always holds, or their expression `id + 0`.

-- `succeeded` is last so that most rows go to the right edge of an index, where an insert is cheapest.
CREATE TYPE cronjet.run_status AS ENUM (
    'scheduled', 'queued', 'running', 'stopping', 'skipped', 'expired', 'cancelled', 'timed_out', 'failed', 'succeeded'
);

CREATE TABLE cronjet.positions (
    stream            text PRIMARY KEY,
    stream_created_at timestamptz NOT NULL,
    sequence          bigint NOT NULL,
    stored_at         timestamptz,
    snapshot_sequence bigint NOT NULL
);

CREATE TABLE cronjet.gaps (
    partition      smallint NOT NULL,
    first_sequence bigint NOT NULL,
    last_sequence  bigint NOT NULL,
    since          timestamptz,
    until          timestamptz NOT NULL,
    PRIMARY KEY (partition, first_sequence)
);

CREATE TABLE cronjet.apps (
    name      text COLLATE "C" PRIMARY KEY,
    partition smallint NOT NULL
);

-- A deleted job stays, because lists find its runs by its id.
CREATE TABLE cronjet.jobs (
    app        text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    id         integer NOT NULL,
    deleted    boolean NOT NULL,
    record     text NOT NULL,
    changed_at timestamptz NOT NULL,
    changed_by text NOT NULL,
    PRIMARY KEY (app, name)
);
CREATE INDEX jobs_by_name ON cronjet.jobs (name, app);

-- Truncation would lock out readers, for a table that is about to fill again.
CREATE TABLE cronjet.open_runs (
    id           bigint NOT NULL,
    scheduled_at timestamptz NOT NULL,
    job_id       integer NOT NULL,
    job_version  integer NOT NULL,
    schedule     smallint,
    app          text COLLATE "C" NOT NULL,
    job          text COLLATE "C" NOT NULL,
    params       text,
    key          text,
    status       cronjet.run_status NOT NULL,
    attempts     integer NOT NULL,
    started_at   timestamptz,
    executor     text,
    partition    smallint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX open_runs_by_id ON cronjet.open_runs ((id + 0));
CREATE INDEX open_runs_by_status ON cronjet.open_runs (status, id) WHERE id >= 0;
CREATE INDEX open_runs_by_app ON cronjet.open_runs (app, status, id);
CREATE INDEX open_runs_by_job ON cronjet.open_runs (job_id, status, id);

-- Ranges of ids that hold a bounded number of finished runs. With the slice first in `runs_by_job`, new rows touch only
-- a part of that index that fits in memory, and not one page for each job.
CREATE TABLE cronjet.slices (
    number   integer PRIMARY KEY,
    first_id bigint NOT NULL,
    last_id  bigint NOT NULL
);
INSERT INTO cronjet.slices VALUES (0, 0, 9223372036854775807);

-- Finished runs, each with the attempt that ended it. Rows are only ever added.
CREATE TABLE cronjet.runs (
    id                  bigint NOT NULL,
    scheduled_at        timestamptz NOT NULL,
    job_id              integer NOT NULL,
    job_version         integer NOT NULL,
    schedule            smallint,
    app                 text COLLATE "C" NOT NULL,
    job                 text COLLATE "C" NOT NULL,
    params              text,
    key                 text,
    status              cronjet.run_status NOT NULL,
    attempts            integer NOT NULL,
    started_at          timestamptz,
    finished_at         timestamptz NOT NULL,
    slice               integer NOT NULL,
    error               text,
    attempt_id          bigint,
    attempt_started_at  timestamptz,
    attempt_finished_at timestamptz,
    attempt_shard       integer,
    attempt_number      integer,
    attempt_step        text,
    executor            text,
    attempt_outcome     text,
    attempt_result      text,
    attempt_error       text
) PARTITION BY RANGE (id);
CREATE INDEX runs_by_status ON cronjet.runs (status, id) WHERE id >= 0;
CREATE INDEX runs_by_app ON cronjet.runs (app, status, id);
CREATE INDEX runs_by_job ON cronjet.runs (slice, job_id, status, id);

-- Attempts that did not end their run. The columns are named as in `runs`.
CREATE TABLE cronjet.attempts (
    run_id              bigint NOT NULL,
    attempt_id          bigint NOT NULL,
    attempt_started_at  timestamptz NOT NULL,
    attempt_finished_at timestamptz NOT NULL,
    attempt_shard       integer NOT NULL,
    attempt_number      integer NOT NULL,
    attempt_step        text,
    executor            text NOT NULL,
    attempt_outcome     text NOT NULL,
    attempt_result      text,
    attempt_error       text
) PARTITION BY RANGE (run_id);
CREATE INDEX attempts_by_run ON cronjet.attempts (run_id, attempt_id);

-- The free space lets a range be extended without touching an index.
CREATE TABLE cronjet.skips (
    id          bigint NOT NULL,
    first_at    timestamptz NOT NULL,
    last_at     timestamptz NOT NULL,
    count       bigint NOT NULL,
    job_id      integer NOT NULL,
    job_version integer NOT NULL,
    schedule    smallint NOT NULL,
    app         text COLLATE "C" NOT NULL,
    job         text COLLATE "C" NOT NULL,
    reason      text NOT NULL
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX skips_by_id ON cronjet.skips (id) WHERE id >= 0;
CREATE INDEX skips_by_app ON cronjet.skips (app, id);
CREATE INDEX skips_by_job ON cronjet.skips (job_id, id);

-- Which messages of LOGS mention a run. Executors choose these ids, so they must not be able to make partitions.
CREATE TABLE cronjet.log_chunks (
    run_id   bigint NOT NULL,
    sequence bigint NOT NULL,
    app      text COLLATE "C" NOT NULL
);
CREATE INDEX log_chunks_by_run ON cronjet.log_chunks (run_id, app, sequence);
