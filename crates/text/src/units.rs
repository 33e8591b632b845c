//! Numbers, sizes and times as people read them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

/// `1,284`
pub fn number<T: TryInto<u64>>(value: T) -> String {
    match value.try_into().unwrap_or(u64::MAX) {
        small @ 0..1000 => small.to_string(),
        large => format!("{},{:03}", number::<u64>(large / 1000), large % 1000),
    }
}

/// `1 session`, `1,284 sessions`
pub fn count(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// The form of a verb or a pronoun that suits `value` things.
pub fn agreeing(value: impl TryInto<u64>, one: &'static str, many: &'static str) -> &'static str {
    if matches!(value.try_into(), Ok(1)) { one } else { many }
}

/// `318 MB`, `2.1 GB`
pub fn bytes(value: u64) -> String {
    let (mut scaled, mut unit) = (value as f64, "B");
    for larger in ["kB", "MB", "GB", "TB"] {
        if scaled >= 999.5 {
            (scaled, unit) = (scaled / 1000.0, larger);
        }
    }
    format!("{scaled:.*} {unit}", usize::from(scaled < 99.95 && unit != "B"))
}

/// `4 s`, `12 min`, `6 days`
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 0..7200 => format!("{} min", seconds / 60),
        seconds @ 0..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    }
}

/// The time from then until now.
pub fn since(time: Timestamp) -> String {
    duration(Timestamp::now().duration_since(time).try_into().unwrap_or_default())
}

/// The local time zone.
pub fn zone() -> TimeZone {
    // Listing the names of all zones would be a twentieth of a search, and only `TZ` needs them.
    static WITHOUT_NAMES: TimeZoneDatabase = TimeZoneDatabase::none();
    match std::env::var_os("TZ") {
        Some(_) => TimeZone::system(),
        None => WITHOUT_NAMES.try_system().unwrap_or_else(|_| TimeZone::system()),
    }
}

/// `2026-03-01 14:00`, in local time.
pub fn moment(time: Timestamp) -> String {
    time.to_zoned_datetime(zone()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// `2026-03-01`, in local time.
pub fn day(time: Timestamp) -> String {
    zone().to_datetime(time).date().to_string()
}
