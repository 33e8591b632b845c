//! Times and ids that only go forward within a test.

use std::cell::Cell;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};

/// Recent, so that no client's cleanup is due.
static START: LazyLock<Timestamp> = LazyLock::new(|| Timestamp::now() - SignedDuration::from_hours(24));

thread_local! {
    static TICKS: Cell<u32> = const { Cell::new(0) };
    static AT_FIRST_TICK: Cell<Timestamp> = Cell::new(*START);
}

/// A number that is higher than any before it.
pub fn tick() -> u32 {
    TICKS.set(TICKS.get() + 1);
    TICKS.get()
}

fn moment() -> Timestamp {
    AT_FIRST_TICK.get() + SignedDuration::from_secs(tick().into())
}

/// The clock goes on from this time.
pub fn set(time: Timestamp) {
    AT_FIRST_TICK.set(time - SignedDuration::from_secs(TICKS.get().into()));
}

pub fn now() -> String {
    format!("{:.3}", moment())
}

pub fn millis() -> i64 {
    moment().as_millisecond()
}

/// It differs from others in its first eight characters, and sorts after them.
pub fn uuid() -> String {
    format!("{:08x}-aaaa-7aaa-8aaa-aaaaaaaaaaaa", tick())
}
