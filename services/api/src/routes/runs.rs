use axum::extract::State;
use cronjet_bus::Stream;
use cronjet_events::api::{Page, Run, RunDetail, RunQuery};
use cronjet_store::RunFilter;

use super::{PAGE_SIZE, Shared, paginate};
use crate::Services;
use crate::history::Read;
use crate::problem::Answer;
use crate::request::{self, Query, RunPath};

pub(super) async fn list(State(services): Shared, Query(query): Query<RunQuery>) -> Answer<Read<Page<Run>>> {
    let size = request::page_size(query.limit, PAGE_SIZE)?;
    let before = request::parse_cursor(query.cursor.as_deref())?;
    let filter = RunFilter { app: query.app, job: query.job, status: query.status, before, limit: size + 1 };
    let streams = sources(&services, &filter).await;
    let runs = services.history.read(&streams, services.history.store().runs(&filter)).await?;
    Ok(runs.map(|runs| paginate(runs, size, |run| run.id.to_string())))
}

pub(super) async fn show(State(services): Shared, RunPath(id): RunPath) -> Answer<Read<RunDetail>> {
    services.history.run(id).await
}

/// The streams that a list depends on. When in doubt, all the journals.
async fn sources(services: &Services, filter: &RunFilter) -> Vec<Stream> {
    let app = match &filter.app {
        Some(name) if services.bus.broker().server().connected => services.catalog.app(name).await.ok().flatten(),
        _ => None,
    };
    let mut streams =
        app.map_or_else(|| services.history.journals().collect(), |app| vec![Stream::Journal(app.partition)]);
    // Postgres finds a job's runs by way of its id, which it learns from the catalog.
    streams.extend(filter.job.is_some().then_some(Stream::Catalog));
    streams
}
