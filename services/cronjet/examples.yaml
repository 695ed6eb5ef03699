# The jobs that `cronjet dev --examples` starts with.
app: default
jobs:
  - name: hello
    description: Says hello every two seconds.
    schedules: [{ every: 2s }]
    run: { command: 'echo "hello from run $CRONJET_RUN_ID, due at $CRONJET_SCHEDULED_AT"' }

  - name: disk-space
    description: Reports free disk space every ten seconds.
    schedules: [{ cron: "*/10 * * * * *" }]
    run: { command: [df, -h, .] }

  - name: nightly
    description: Two steps at 02:30 in New York. Try it now with `cronjet run default/nightly --wait`.
    schedules: [{ cron: "30 2 * * *", zone: America/New_York }]
    steps:
      - name: export
        shards: 3
        run: { command: 'echo "exporting part $CRONJET_SHARD_INDEX of $CRONJET_SHARD_TOTAL"; sleep 1' }
      - name: announce
        needs: [export]
        run: { command: [echo, all parts are exported] }
