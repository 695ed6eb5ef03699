use cronjet_bus::Connection;
use cronjet_events::Prefix;

/// How to reach an installation's NATS.
#[derive(clap::Args)]
pub(crate) struct NatsArgs {
    /// One or more NATS servers, with commas between: nats://[USER:PASSWORD@]HOST:PORT
    #[arg(long, env = "NATS_URL", hide_env_values = true, value_name = "URL")]
    nats_url: String,
    /// The first token of every subject, so that installations can share a NATS account
    #[arg(long, env = "CRONJET_PREFIX", default_value_t)]
    prefix: Prefix,
}

impl From<NatsArgs> for Connection {
    fn from(NatsArgs { nats_url, prefix }: NatsArgs) -> Self {
        Self { url: nats_url, prefix }
    }
}
