//! Refuses work that would not fit in memory, before it is allocated.

use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::error::{Error, Result};

/// Less than this is not worth the time that asking the system takes; and less than that not even a trial reservation.
const SMALL: f64 = 1e8;
const TINY: f64 = 1e6;

/// The places in a factor are 32-bit numbers.
const ADDRESSABLE: f64 = 3e10;

/// For a factor of about so many bytes.
pub(crate) fn claim_for_factor(needed: f64) -> Result<()> {
    let advice = "ADMM can do without one (`Method::Admm`, or `--method admm`)";
    claim_within(ADDRESSABLE, "the factorisation", needed, advice)
}

/// For anything else.
pub(crate) fn claim(what: &'static str, needed: f64) -> Result<()> {
    claim_within(f64::INFINITY, what, needed, "make it smaller, or free some memory")
}

fn claim_within(most: f64, what: &'static str, needed: f64, advice: &'static str) -> Result<()> {
    if needed < TINY {
        return Ok(());
    }
    let mut available = (needed >= SMALL).then(free_bytes).flatten().unwrap_or(f64::INFINITY).min(most);
    // A limit on the address space shows only in a refusal. A reservation touches no page.
    while needed.min(available) >= TINY
        && Vec::<u8>::new().try_reserve_exact(needed.min(available) as usize).is_err()
    {
        available = 0.8 * needed.min(available);
    }
    if needed <= available {
        Ok(())
    } else {
        Err(Error::OutOfMemory { what, needed: needed as u64, available: available as u64, advice })
    }
}

/// What the machine has free, and the process's control group and its ancestors allow, where the system says.
fn free_bytes() -> Option<f64> {
    let mut system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .ok()?;
    let own = sysinfo::get_current_pid().ok();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(own.as_slice()),
        false,
        ProcessRefreshKind::nothing(),
    );
    let limits = own.and_then(|own| system.process(own)).and_then(Process::cgroup_limits);
    // The group's own count of free memory would take cached files for used.
    let allowed = limits
        .or_else(|| system.cgroup_limits())
        .map(|limits| limits.total_memory.saturating_sub(limits.rss));
    Some(system.available_memory())
        .filter(|&free| free > 0)
        .into_iter()
        .chain(allowed)
        .min()
        .map(|free| free as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_past_any_memory_is_refused_with_its_size_and_the_way_out() {
        let message = claim_for_factor(1e14).unwrap_err().to_string();
        assert!(message.contains("100000.00 GB") && message.contains("ADMM"), "{message}");
        assert!(claim_for_factor(1e6).is_ok());
    }
}
