//! On macOS and Windows, only a GPU counter's name says which process it belongs to. This parses
//! those names.

/// The process in IOKit's `IOUserClientCreator`, such as `pid 412, Finder`.
#[cfg(any(test, target_os = "macos"))]
pub(super) fn iokit_creator_pid(creator: &str) -> Option<u32> {
    creator.strip_prefix("pid ")?.split(',').next()?.parse().ok()
}

/// The busiest engine of `pids` among PDH's `GPU Engine` instances, which have names such as
/// `pid_412_luid_0x00000000_0x0000C2A1_phys_0_eng_0_engtype_3D`.
#[cfg(any(test, windows))]
pub(super) fn pdh_busiest_percent(instances: &[(String, f64)], pids: &[u32]) -> Option<f64> {
    let mut engines = std::collections::HashMap::<&str, f64>::new();
    for (name, percent) in instances {
        if let Some((pid, engine)) = name.strip_prefix("pid_").and_then(|rest| rest.split_once('_'))
            && pid.parse().is_ok_and(|pid| pids.contains(&pid))
            && *percent >= 0.0
        {
            *engines.entry(engine).or_default() += percent;
        }
    }
    engines.into_values().reduce(f64::max).map(|percent| percent.min(100.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_iokit_creator_names_its_whole_pid() {
        assert_eq!(
            ["pid 412, a, b", "pid 4120, Finder", "kernel"].map(iokit_creator_pid),
            [Some(412), Some(4120), None]
        );
    }

    #[test]
    fn pdh_engines_add_up_across_processes_but_not_across_engines() {
        let instances =
            [(41, 0, 20.0), (41, 1, 30.0), (42, 0, 25.0), (412, 0, 90.0), (43, 0, f64::NAN)].map(
                |(pid, engine, percent)| {
                    (format!("pid_{pid}_luid_0x0_0xC2A1_phys_0_eng_{engine}_engtype_3D"), percent)
                },
            );
        assert_eq!(pdh_busiest_percent(&instances, &[41]), Some(30.0));
        assert_eq!(pdh_busiest_percent(&instances, &[41, 42]), Some(45.0));
        assert_eq!(pdh_busiest_percent(&instances, &[4, 43]), None);
    }
}
