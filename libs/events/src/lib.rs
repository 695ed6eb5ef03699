//! Cronjet's wire types and subjects.
