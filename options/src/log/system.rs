//! What decorators and file names ask of the operating system, where `std` has no call for it.

use std::time::SystemTime;

/// The present moment, broken into its fields.
pub struct Calendar {
    fields: libc::tm,
    millis: u32,
}

impl Calendar {
    pub fn local() -> Calendar {
        Calendar::now(libc::localtime_r)
    }

    pub fn utc() -> Calendar {
        Calendar::now(libc::gmtime_r)
    }

    fn now(convert: unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm) -> Calendar {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // SAFETY: all zeroes is a valid `tm`, and both conversions only write to it.
        let fields = unsafe {
            let mut fields = std::mem::zeroed();
            convert(&(now.as_secs() as libc::time_t), &mut fields);
            fields
        };
        Calendar { fields, millis: now.subsec_millis() }
    }

    /// The date, `before_time`, and the time with `separator` between its parts.
    pub fn stamp(&self, before_time: char, separator: char) -> String {
        let libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, .. } = self.fields;
        let (year, month) = (tm_year + 1900, tm_mon + 1);
        format!(
            "{year}-{month:02}-{tm_mday:02}{before_time}{tm_hour:02}{separator}{tm_min:02}{separator}{tm_sec:02}"
        )
    }

    pub fn iso_8601(&self) -> String {
        let minutes = self.fields.tm_gmtoff / 60;
        format!("{}.{:03}{:+05}", self.stamp('T', ':'), self.millis, minutes / 60 * 100 + minutes % 60)
    }
}

/// The clock of `System.nanoTime`.
pub fn monotonic_nanos() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn thread_id() -> i32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::gettid() }
}

pub fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim_end().to_owned()
}
