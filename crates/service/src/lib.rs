//! Installs xscriptd as a systemd user unit or a launchd agent.
