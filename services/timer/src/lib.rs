//! The Cronjet role that owns partitions and fires jobs.
