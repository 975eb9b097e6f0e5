//! How much time and memory a guest may take.

use std::time::Duration;

use autorag_model::config::InstanceConfig;

pub(super) const MIB: usize = 1 << 20;

/// What one call into a connector may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// All of its memories and tables together.
    pub memory_bytes: usize,
    /// How long it may go without progress.
    pub stall: Duration,
    /// How long it may take in all.
    pub duration: Duration,
    /// The largest document.
    pub document_bytes: usize,
    /// The largest HTTP answer, and the most that a program may print.
    pub response_bytes: usize,
    /// The largest file to extract text from.
    pub file_bytes: usize,
    /// An extractor's memory for one file.
    pub extract_memory_bytes: usize,
    /// An extractor's time for one file.
    pub extract_time: Duration,
}

impl Limits {
    /// For reading the manifest of a component that nobody has agreed to yet.
    pub(crate) const UNGRANTED: Self = Self {
        memory_bytes: 256 * MIB,
        stall: Duration::from_secs(20),
        duration: Duration::from_secs(20),
        document_bytes: 0,
        response_bytes: 0,
        file_bytes: 0,
        extract_memory_bytes: 0,
        extract_time: Duration::ZERO,
    };

    /// An instance's limits, with the defaults for those that it does not set.
    pub fn of(instance: &InstanceConfig) -> Self {
        let limits = &instance.limits;
        let bytes = |set: Option<u32>, default: u32| (set.unwrap_or(default) as usize).saturating_mul(MIB);
        Self {
            memory_bytes: bytes(limits.memory_mb, 1024),
            stall: Duration::from_secs(limits.stall_seconds.unwrap_or(120).into()),
            duration: Duration::from_secs(limits.sync_seconds.unwrap_or(2 * 86_400).into()),
            document_bytes: bytes(limits.document_mb, 64),
            response_bytes: bytes(limits.response_mb, 128),
            file_bytes: bytes(limits.file_mb, 128),
            extract_memory_bytes: bytes(limits.extract_memory_mb, 1024),
            extract_time: Duration::from_secs(limits.extract_seconds.unwrap_or(60).into()),
        }
    }
}
