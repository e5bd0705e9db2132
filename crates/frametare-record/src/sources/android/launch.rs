//! Starts an app afresh.

use std::{thread, time::Duration};

use super::{adb::quoted, error::AndroidError, phone::Phone};

const LAUNCHER: &str = "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER";

impl Phone {
    /// Ends the app if it is running, and starts it for the user who is in front.
    /// An app with no launcher activity is left running.
    pub fn launch(&self, package: &str) -> Result<(), AndroidError> {
        self.choose_current_user()?;
        if let Err(error) = self.check_running(package)
            && !matches!(error, AndroidError::NotRunning(_))
        {
            return Err(error);
        }
        let did_not_start = || AndroidError::DidNotStart(package.into());
        let activity = self.launcher_activity(package)?.ok_or_else(did_not_start)?;
        let [package_word, activity_word] = [package, &activity].map(quoted);
        self.shell(&format!("am force-stop {package_word}; am start -n {activity_word}"))?;
        for _ in 0..40 {
            if self.is_running(package)? {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(200));
        }
        Err(did_not_start())
    }

    /// With several launcher activities, `resolve-activity` answers with the system's chooser.
    fn launcher_activity(&self, package: &str) -> Result<Option<String>, AndroidError> {
        for verb in ["resolve-activity", "query-activities"] {
            let command = format!("cmd package {verb} --brief {LAUNCHER} {}", quoted(package));
            let answer = self.shell(&command)?;
            let own = (answer.lines().map(str::trim))
                .filter(|line| line.split_once('/').is_some_and(|(owner, _)| owner == package));
            // LeakCanary adds a launcher activity to an app's debug build.
            if let Some(activity) = own.min_by_key(|activity| activity.contains("leakcanary")) {
                return Ok(Some(activity.into()));
            }
        }
        Ok(None)
    }
}
