use std::marker::PhantomData;
use std::sync::Arc;

use cronjet_events::Json;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::attempt::Attempt;
use crate::{Context, Failure};

/// Ties the name in a job's `run: { handler: … }` to the types of its parameters and its result.
pub struct Job<P = NoParams, R = ()> {
    name: &'static str,
    types: PhantomData<fn(P) -> R>,
}

impl<P, R> Job<P, R> {
    /// The handler of that name.
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }

    /// Its name.
    pub const fn name(self) -> &'static str {
        self.name
    }
}

impl<P, R> Clone for Job<P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for Job<P, R> {}

/// The parameters of a handler that needs none. Any that are given are ignored.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct NoParams {}

/// A handler with its types and its state out of sight.
pub(crate) type Handler = Arc<dyn Fn(Arc<Attempt>) -> BoxFuture<'static, Result<Option<Json>, Failure>> + Send + Sync>;

pub(crate) fn erase<S, P, R, F, Fut>(state: Arc<S>, handler: F) -> Handler
where
    S: Send + Sync + 'static,
    P: DeserializeOwned,
    R: Serialize,
    F: Fn(Context<S>, P) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<R, Failure>> + Send + 'static,
{
    Arc::new(move |attempt| {
        let context = Context::new(attempt, state.clone());
        let params = serde_json::from_str(context.params_json());
        let params = params.map_err(|cause| Failure::new(format!("the parameters do not suit the handler: {cause}")));
        let call = params.map(|params| handler(context, params));
        Box::pin(async {
            let result = Json::encode(&call?.await?)
                .map_err(|cause| Failure::new(format!("the result is not JSON: {cause}")))?;
            Ok((result.as_str() != "null").then_some(result))
        })
    })
}
