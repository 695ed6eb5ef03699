//! The lists of apps and jobs. They come from Postgres, which can sort and page them.

use axum::extract::State;
use cronjet_bus::Stream;
use cronjet_events::api::{Job, Page, PageQuery};
use cronjet_events::catalog::AppRecord;
use cronjet_events::{AppName, JobRef, Timestamp};

use super::{PAGE_SIZE, Shared, paginate};
use crate::Services;
use crate::history::Read;
use crate::problem::{Answer, Refusal};
use crate::request::{self, AppPath, Query};

pub(super) async fn apps(State(services): Shared, Query(query): Query<PageQuery>) -> Answer<Read<Page<AppRecord>>> {
    let size = request::page_size(query.limit, PAGE_SIZE)?;
    let after: Option<AppName> = request::parse_cursor(query.cursor.as_deref())?;
    let apps = services.history.read(&[Stream::Catalog], services.history.store().apps()).await?;
    Ok(apps.map(|mut apps| {
        apps.retain(|app| Some(&app.name) > after.as_ref());
        paginate(apps, size, |app| app.name.to_string())
    }))
}

pub(super) async fn all_jobs(State(services): Shared, Query(query): Query<PageQuery>) -> Answer<Read<Page<Job>>> {
    jobs(&services, None, query).await
}

pub(super) async fn jobs_of_app(
    State(services): Shared,
    AppPath(app): AppPath,
    Query(query): Query<PageQuery>,
) -> Answer<Read<Page<Job>>> {
    let page = jobs(&services, Some(&app), query).await?;
    if page.value.items.is_empty() && !page.stale && services.catalog.app(&app).await?.is_none() {
        return Err(Refusal::no_such_app(&app));
    }
    Ok(page)
}

async fn jobs(services: &Services, app: Option<&AppName>, query: PageQuery) -> Answer<Read<Page<Job>>> {
    let size = request::page_size(query.limit, PAGE_SIZE)?;
    let after: Option<JobRef> = request::parse_cursor(query.cursor.as_deref())?;
    let rows = services.history.store().jobs(app, after.as_ref(), size + 1);
    let rows = services.history.read(&[Stream::Catalog], rows).await?;
    let now = Timestamp::now();
    Ok(rows.map(|rows| {
        paginate(rows, size, |row| format!("{}/{}", row.record.app, row.record.name))
            .map(|row| Job::new(row.record, now))
    }))
}
