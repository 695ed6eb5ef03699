//! Cronjet's streams and buckets on NATS JetStream.
