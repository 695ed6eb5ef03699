-- A rebuild reads each stream again, over the history that is already here.
ALTER TABLE cronjet.positions
    ADD COLUMN kept_through    bigint NOT NULL DEFAULT 0,
    ADD COLUMN rewrite_through bigint NOT NULL DEFAULT 0,
    ADD COLUMN pass            bigint NOT NULL DEFAULT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint;
