//! Plain HTTP, for what the typed client hides or would not send.

use cronjet_bus::{Bus, Stream};
use cronjet_rig::{Server, TOKEN};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

pub(super) const JOB: &str = "/apps/shop/jobs/sync";

pub(super) struct Http {
    client: reqwest::Client,
    url: String,
}

#[derive(Debug)]
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Value,
}

impl Http {
    pub(super) fn new(server: &Server) -> Self {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { client, url: server.client.url().into() }
    }

    /// A request with no token, for a path from the root.
    pub(super) fn bare(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse::<Method>().unwrap(), format!("{}{path}", self.url))
    }

    /// A request with the token, for a path below `/api/v1`.
    pub(super) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.bare(method, &format!("/api/v1{path}")).bearer_auth(TOKEN)
    }

    pub(super) async fn call(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        send(self.request(method, path).body(body.to_string())).await
    }

    pub(super) async fn get(&self, path: &str) -> Reply {
        self.call("GET", path, "").await
    }

    /// The values of `key` in all the pages of a list, read two at a time.
    pub(super) async fn listed(&self, path: &str, key: &str) -> Vec<Value> {
        let (mut values, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = send(self.request("GET", path).query(&[("limit", "2"), ("cursor", &after)])).await.ok();
            let items = page["items"].as_array().unwrap();
            assert!(items.len() <= 2);
            values.extend(items.iter().map(|item| item[key].clone()));
            cursor = page["next_cursor"].as_str().map(Into::into);
        }
        values
    }
}

pub(super) async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Reply { status, headers, body: response.json().await.unwrap() }
}

impl Reply {
    #[track_caller]
    pub(super) fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.body
    }

    /// Checks that this is a problem with that status, whose detail holds `words`.
    #[track_caller]
    pub(super) fn is_problem(&self, status: u16, words: &str) {
        assert_eq!((self.status, self.body["status"].as_u64()), (status, Some(status.into())), "{self:?}");
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.body["detail"].as_str().unwrap().contains(words), "no {words:?} in {self:?}");
    }
}

/// How many changes the catalog has ever taken.
pub(super) async fn catalog_size(bus: &Bus) -> u64 {
    bus.state(Stream::Catalog).await.unwrap().last
}
