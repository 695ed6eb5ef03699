use cronjet_store::{Error, Store};
use tokio::task::JoinSet;

use crate::support::Database;

#[tokio::test]
async fn many_nodes_migrate_at_once_beside_a_users_tables() {
    let database = Database::empty().await;
    database.execute("CREATE TABLE runs (mine int); CREATE TABLE migrations (mine int)").await;
    assert!(matches!(database.store.positions().await, Err(Error::NotMigrated)));
    assert!(matches!(database.store.runs(&Default::default()).await, Err(Error::NotMigrated)));

    let nodes = (0..4).map(|_| Store::connect(database.postgres.url()).unwrap());
    let migrations: JoinSet<_> = nodes.map(|store| async move { store.migrate().await }).collect();
    migrations.join_all().await.into_iter().for_each(Result::unwrap);
    assert!(database.store.positions().await.unwrap().is_empty());
}

#[tokio::test]
async fn errors_tell_an_unfit_database_from_an_outage() {
    let mut database = Database::migrated().await;
    database.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0").await;
    let latin = Store::connect(&database.postgres.url().replace("/postgres?", "/latin?")).unwrap();
    assert!(matches!(latin.migrate().await, Err(Error::Unfit(why)) if why.contains("LATIN1") && why.contains("UTF8")));

    database.execute("UPDATE cronjet.migrations SET version = 1000 WHERE version = 1").await;
    assert!(matches!(database.store.migrate().await, Err(Error::Unfit(why)) if why.contains("upgrade this node")));

    database.postgres.stop().await.unwrap();
    assert!(matches!(database.store.apps().await, Err(Error::Unavailable(_))));
    database.postgres.restart().await.unwrap();
    assert_eq!(database.store.apps().await.unwrap(), []);
}
