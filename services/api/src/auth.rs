//! The one check that guards every route.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use cronjet_bus::Bus;
use cronjet_events::api::ProblemCode;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::problem::Refusal;
use crate::{Error, Services};

pub(crate) const SHORTEST_TOKEN: usize = 16;
const ADMIN: &str = "admin";
/// How soon a token that another node has replaced stops working here.
const REFRESH: Duration = Duration::from_secs(1);
/// The only paths that need no token.
const OPEN_PATHS: [&str; 2] = ["/healthz", "/readyz"];

/// Who makes a request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    /// The name of the token, which the catalog records with each change.
    pub(crate) name: &'static str,
}

/// The stored hash, kept at hand so that no request waits for NATS.
pub(crate) struct Tokens {
    admin_hash: watch::Receiver<Option<Bytes>>,
    _refresher: AbortOnDropHandle<()>,
}

impl Tokens {
    pub(crate) async fn start(bus: &Bus, admin_token: Option<&str>) -> Result<Self, Error> {
        let hash = match admin_token {
            Some(token) => store_admin_token(bus, token.trim()).await?,
            None => bus.token_hash(ADMIN).await?.ok_or(Error::NoToken)?,
        };
        let (latest, admin_hash) = watch::channel(Some(hash));
        Ok(Self { admin_hash, _refresher: AbortOnDropHandle::new(tokio::spawn(refresh(bus.clone(), latest))) })
    }

    fn identify(&self, token: &str) -> Option<Caller> {
        let matches = Sha256::digest(token).as_slice().ct_eq(self.admin_hash.borrow().as_deref()?);
        bool::from(matches).then_some(Caller { name: ADMIN })
    }
}

async fn store_admin_token(bus: &Bus, token: &str) -> Result<Bytes, Error> {
    if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::WeakToken);
    }
    let hash = Bytes::copy_from_slice(&Sha256::digest(token));
    let stored = bus.token_hash(ADMIN).await?;
    if stored.as_ref() != Some(&hash) {
        bus.set_token_hash(ADMIN, hash.clone()).await?;
        if stored.is_some() {
            tracing::warn!("replaced the admin token: the earlier one no longer works on any node");
        }
    }
    Ok(hash)
}

async fn refresh(bus: Bus, latest: watch::Sender<Option<Bytes>>) {
    loop {
        tokio::time::sleep(REFRESH).await;
        match bus.token_hash(ADMIN).await {
            Ok(hash) => drop(latest.send_replace(hash)),
            Err(error) => tracing::debug!(%error, "keeping the token hash that was last read"),
        }
    }
}

/// Lets a request through only with a known token, and tells the route whose it is.
pub(crate) async fn guard(
    State(services): State<Arc<Services>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if !OPEN_PATHS.contains(&request.uri().path()) {
        let refuse = |detail| Refusal::new(ProblemCode::Unauthorized, detail);
        let token = (request.headers().get(AUTHORIZATION).and_then(bearer_token))
            .ok_or_else(|| refuse("the request has no token: send the header `Authorization: Bearer TOKEN`"))?;
        let caller = (services.tokens.identify(token))
            .ok_or_else(|| refuse("this installation does not know the token: check CRONJET_TOKEN and CRONJET_URL"))?;
        request.extensions_mut().insert(caller);
    }
    Ok(next.run(request).await)
}

fn bearer_token(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_only_a_bearer_token() {
        for (header, token) in [
            ("Bearer abc", Some("abc")),
            ("bearer  abc ", Some("abc")),
            ("Bearer ", None),
            ("Basic abc", None),
            ("abc", None),
        ] {
            assert_eq!(bearer_token(&HeaderValue::from_static(header)), token, "{header}");
        }
    }
}
