//! Binary COPY, for which sqlx has no encoder.

use cronjet_events::Timestamp;
use cronjet_events::journal::RunHead;
use sqlx::PgConnection;

use super::values::storable;
use crate::Result;

/// The signature, no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &(-1_i16).to_be_bytes();
const NULL: &[u8] = &(-1_i32).to_be_bytes();
/// Postgres counts time from 2000-01-01T00:00:00Z.
const POSTGRES_EPOCH_MILLIS: i64 = 946_684_800_000;
/// Postgres works on one chunk while the next is encoded.
const CHUNK_BYTES: usize = 128 * 1024;
/// No statement may last so long that a standby takes this writer for frozen.
const STATEMENT_ROWS: usize = 20_000;

/// The columns that [`RowEncoder::head`] fills.
pub(super) const HEAD_COLUMNS: &str = "id, scheduled_at, job_id, job_version, schedule, app, job, params, key";

/// Adds a row to `target`, a table with its columns in brackets, for each of `rows`.
pub(super) async fn copy<R: Sync>(
    connection: &mut PgConnection,
    target: &str,
    rows: &[R],
    encode: impl Fn(&mut RowEncoder, &R),
) -> Result<()> {
    for rows in rows.chunks(STATEMENT_ROWS) {
        let mut sink = connection.copy_in_raw(&format!("COPY {target} FROM STDIN (FORMAT binary)")).await?;
        let mut encoder = RowEncoder { bytes: HEADER.into(), fields: 0 };
        for row in rows {
            encoder.row(|encoder| encode(encoder, row));
            if encoder.bytes.len() >= CHUNK_BYTES {
                sink.send(encoder.bytes.as_slice()).await?;
                encoder.bytes.clear();
            }
        }
        encoder.bytes.extend_from_slice(TRAILER);
        sink.send(encoder.bytes).await?;
        sink.finish().await?;
    }
    Ok(())
}

/// Takes the fields of a row, in the order of the columns.
pub(super) struct RowEncoder {
    bytes: Vec<u8>,
    fields: i16,
}

impl RowEncoder {
    fn row(&mut self, fill: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; 2]);
        self.fields = 0;
        fill(self);
        self.bytes[start..start + 2].copy_from_slice(&self.fields.to_be_bytes());
    }

    fn field(&mut self, value: &[u8]) -> &mut Self {
        self.fields += 1;
        self.bytes.extend_from_slice(&(value.len() as i32).to_be_bytes());
        self.bytes.extend_from_slice(value);
        self
    }

    pub(super) fn nulls(&mut self, count: usize) -> &mut Self {
        for _ in 0..count {
            self.fields += 1;
            self.bytes.extend_from_slice(NULL);
        }
        self
    }

    /// Encodes `value` with one of the other methods, or else a NULL.
    pub(super) fn maybe<T>(&mut self, value: Option<T>, encode: impl FnOnce(&mut Self, T) -> &mut Self) -> &mut Self {
        match value {
            Some(value) => encode(self, value),
            None => self.nulls(1),
        }
    }

    pub(super) fn smallint(&mut self, value: u16) -> &mut Self {
        self.field(&value.to_be_bytes())
    }

    pub(super) fn integer(&mut self, value: u32) -> &mut Self {
        self.field(&value.to_be_bytes())
    }

    pub(super) fn bigint(&mut self, value: i64) -> &mut Self {
        self.field(&value.to_be_bytes())
    }

    pub(super) fn time(&mut self, value: Timestamp) -> &mut Self {
        self.bigint((value.millis() - POSTGRES_EPOCH_MILLIS) * 1000)
    }

    /// Suits an enum's label too.
    pub(super) fn text(&mut self, value: &str) -> &mut Self {
        self.field(storable(value).as_bytes())
    }

    pub(super) fn head(&mut self, head: &RunHead) -> &mut Self {
        self.bigint(head.id.get())
            .time(head.scheduled_at)
            .integer(head.job_id.0)
            .integer(head.job_version)
            .maybe(head.schedule, Self::smallint)
            .text(&head.app)
            .text(&head.job)
            .maybe(head.params.as_ref().map(|params| params.as_str()), Self::text)
            .maybe(head.key.as_deref(), Self::text)
    }
}
