//! What this machine archives, where to, and under which service.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use xscript_agents::{Agent, Root};
use xscript_archive::Settings;
use xscript_service::{Manager, Service};
use xscript_store::{Reserve, Store, durable};
use xscript_text::printable;

use crate::config::{self, Alerts, Briefs, Config, Installed, ModelCommand, RecordedPath};
use crate::kin::{self, Kin};
use crate::places::{Flags, Places, SERVICE_CONFIG, absolute, variable};
use crate::roots::{self, Lookout, distinct};
use crate::{fallback, machine, routing};

/// That of a host name. It goes into every line that introduces a version.
const LONGEST_MACHINE_NAME: usize = 255;

#[derive(Clone)]
pub struct Setup {
    pub settings: Arc<Settings>,
    pub home: PathBuf,
    pub config_path: PathBuf,
    /// Why the configuration was not taken as it stands. Only the service and `sync` go on then.
    pub mistake: Option<String>,
    /// The configuration as it was read, if it has no mistake.
    config_text: Option<String>,
    excluded_entries: Vec<PathBuf>,
    kin: kin::Known,
    /// The roots that come from the environment, an earlier install or the defaults, and not from the config.
    pub resolved_roots: Vec<Root>,
    pub lookouts: Vec<Lookout>,
    session_folders: Vec<Root>,
    installed: Option<Installed>,
    installed_path: PathBuf,
    pub models: BTreeMap<String, ModelCommand>,
    pub briefs: Option<Briefs>,
    pub alerts: Alerts,
    /// Whether the archive is the one that a command without `--archive` or its variable would use.
    pub is_usual_archive: bool,
    is_usual_config: bool,
}

/// An archive within a folder that it archives would store its own files without end.
fn refuse_feedback(settings: &Settings) -> Result<()> {
    let real = settings.archive.ancestors().find_map(|above| above.canonicalize().ok()).unwrap_or_default();
    for root in &settings.roots {
        // A link that leads above the root is never followed.
        let is_followed =
            |target: &Path| !root.path.canonicalize().is_ok_and(|root| root.starts_with(target));
        for top in root.agent.description().tops.iter().map(|top| root.path.join(top)) {
            let is_inside = settings.archive.starts_with(&top)
                || top.canonicalize().is_ok_and(|target| real.starts_with(&target) && is_followed(&target));
            anyhow::ensure!(
                !is_inside,
                "cannot use {} as the archive: it lies in {}, which is itself archived; choose another folder",
                settings.archive.display(),
                top.display()
            );
        }
    }
    Ok(())
}

/// An agent's roots by the environment and an earlier install, or else its usual one.
fn roots_of(agent: Agent, places: &Places) -> Result<Vec<Root>> {
    let about = agent.description();
    let mut paths = Vec::new();
    if let Some(path) = variable(about.root_variable) {
        paths.push(absolute(&about.below_variable.map_or(path.clone(), |below| path.join(below)))?);
    }
    if let Some(installed) = &places.installed
        && installed.archive.0 == places.archive
    {
        paths.extend(installed.roots.get(&agent).into_iter().flatten().map(|path| path.0.clone()));
    }
    if paths.is_empty() {
        paths.push(places.home.join(about.home_folder));
    }
    if let Some(folder) = about.session_folder_variable.and_then(variable) {
        let folder = folder.strip_prefix("~").map_or(folder.clone(), |rest| places.home.join(rest));
        paths.push(absolute(&folder)?);
    }
    Ok(paths.into_iter().map(|path| Root { agent, path }).collect())
}

impl Setup {
    /// For a command. One that the daemon has started goes by what the daemon does.
    pub fn resolve(flags: &Flags) -> Result<Setup> {
        match variable(SERVICE_CONFIG) {
            Some(_) => Setup::for_service(flags, &[]),
            None => Setup::as_written(Places::resolve(flags)?, flags, &[]),
        }
    }

    /// Goes on despite a mistake in the configuration. `given_roots` are those that the service was started with; they
    /// stand in for the environment.
    pub fn for_service(flags: &Flags, given_roots: &[Root]) -> Result<Setup> {
        let places = Places::resolve(flags)?;
        Setup::as_written(places.clone(), flags, given_roots).or_else(|error| {
            let mut candidates = fallback::candidates(&places).into_iter();
            match candidates.find_map(|config| Setup::new(places.clone(), config, given_roots).ok()) {
                Some(setup) => Ok(Setup { mistake: Some(format!("{error:#}")), ..setup }),
                None => Err(error),
            }
        })
    }

    fn as_written(places: Places, flags: &Flags, given_roots: &[Root]) -> Result<Setup> {
        let text = config::read_text(&places.config_path)?;
        // A mistyped name would silently archive the excluded projects. The service is always given a name.
        anyhow::ensure!(
            text.is_some() || flags.config.is_none() || !given_roots.is_empty(),
            "cannot read {}: there is no such file; correct --config, or leave it out",
            places.config_path.display()
        );
        // Its target may be on a disk that is not mounted yet.
        let had_settings = || fallback::last_accepted(&places).is_some_and(|text| !text.is_empty());
        anyhow::ensure!(
            text.is_some() || !places.config_path.is_symlink() || !had_settings(),
            "cannot read {}: it is a link to nothing; mend or remove it",
            places.config_path.display()
        );
        let text = text.unwrap_or_default();
        let config = config::parse(&places.config_path, &text)?;
        Ok(Setup { config_text: Some(text), ..Setup::new(places, config, given_roots)? })
    }

    fn new(places: Places, config: Config, given_roots: &[Root]) -> Result<Setup> {
        let mut resolved_roots = given_roots.to_vec();
        for &agent in Agent::ALL.iter().filter(|&&agent| given_roots.iter().all(|root| root.agent != agent)) {
            resolved_roots.extend(roots_of(agent, &places)?);
        }
        let Places { home, config_path, archive, .. } = places;
        let resolved_roots = distinct(resolved_roots);
        let lookouts = roots::lookouts(&config, &home);
        let mut all_roots = resolved_roots.clone();
        all_roots.extend(lookouts.iter().flat_map(Lookout::roots));
        let session_folders = roots::session_folders(&distinct(all_roots.clone()), &home);
        all_roots.extend(session_folders.clone());
        let settings = Settings {
            roots: distinct(all_roots),
            excluded: Vec::new(),
            excluded_repositories: Vec::new(),
            excluded_sessions: Some(config::state_folder(&home).join("excluded-sessions.jsonl")),
            worktree_command: Vec::new(),
            reserve: config
                .reserve_mb
                .map_or(Reserve::Automatic, |megabytes| Reserve::Bytes(u64::from(megabytes) * 1_000_000)),
            machine: config
                .machine
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| machine::name(&home, &archive)),
            archive,
        };
        anyhow::ensure!(
            settings.machine.len() <= LONGEST_MACHINE_NAME,
            "cannot use {}: `machine` is longer than {LONGEST_MACHINE_NAME} bytes; shorten it",
            config_path.display()
        );
        refuse_feedback(&settings)?;
        let mut excluded_entries: Vec<PathBuf> =
            config.exclude.iter().map(|path| path.resolve(&home)).collect();
        excluded_entries.sort();
        excluded_entries.dedup();
        let mut setup = Setup {
            settings: Arc::new(settings),
            mistake: None,
            config_text: None,
            kin: kin::recall(&home, &config_path, &excluded_entries),
            excluded_entries,
            home,
            config_path,
            resolved_roots,
            lookouts,
            session_folders,
            alerts: config.alerts,
            is_usual_archive: places.is_usual_archive,
            is_usual_config: places.is_usual_config,
            installed: places.installed,
            installed_path: places.installed_path,
            briefs: config.briefs.and_then(Briefs::if_on),
            models: config.models,
        };
        setup.apply_exclusions();
        Ok(setup)
    }

    pub fn excluded_kin(&self) -> Kin {
        Kin {
            worktrees: self.kin.values().flat_map(|kin| kin.worktrees.clone()).collect(),
            repositories: self.kin.values().flat_map(|kin| kin.repositories.clone()).collect(),
        }
    }

    fn apply_exclusions(&mut self) {
        let Kin { worktrees, repositories } = self.excluded_kin();
        let settings = Arc::make_mut(&mut self.settings);
        settings.excluded = self.excluded_entries.iter().cloned().chain(worktrees).collect();
        settings.excluded_repositories = repositories.into_iter().collect();
    }

    /// Asks git what else belongs to the excluded projects, and returns what failed. The daemon must not call this.
    pub fn learn_excluded_kin(&mut self) -> Vec<anyhow::Error> {
        let mut failures = kin::learn(&mut self.kin, &self.excluded_entries);
        self.apply_exclusions();
        let known = (!self.kin.is_empty()).then(|| self.kin.clone());
        failures.extend(kin::remembered(&self.home, &self.config_path).set("sync", known).err());
        failures
    }

    /// Keeps a configuration that has no mistake, for the service and `sync` to fall back on.
    pub fn keep_config(&self) -> Result<()> {
        let Some(text) = &self.config_text else { return Ok(()) };
        fallback::accepted(&self.home, &self.config_path).set("run", Some(text.clone()))
    }

    /// The service under `manager`, or else under the one that it was installed with.
    pub fn service(&self, manager: Option<Manager>) -> (Manager, Service) {
        let recorded = self.installed.as_ref().and_then(|installed| installed.manager.parse().ok());
        let manager = manager.or(recorded).unwrap_or(Manager::NATIVE);
        (manager, Service::new(manager, &self.home, &self.config_home()))
    }

    pub fn config_home(&self) -> PathBuf {
        let named = variable("XDG_CONFIG_HOME").filter(|path| path.is_absolute());
        named.unwrap_or_else(|| self.home.join(".config"))
    }

    /// Changes `config.toml`, and returns the settings that then hold.
    pub fn set_briefs_model(&self, model: Option<&str>) -> Result<Option<Briefs>> {
        crate::editing::set_briefs_model(&self.config_path, model)
    }

    /// All the variables that a call by the service has: those that `install` recorded, or else would record now.
    pub fn whole_service_environment(&self) -> Vec<(String, OsString)> {
        let own = ["HOME", "USER", "LOGNAME", "TMPDIR", "LANG"].into_iter();
        let mut variables: Vec<_> =
            own.filter_map(|name| Some((name.to_owned(), variable(name)?.into()))).collect();
        let installed = self.installed.as_ref();
        let routing = installed.map_or_else(routing::of_this_shell, |it| routing::recorded(it, &self.home));
        variables.extend(routing.into_iter().map(|(name, value)| (name, value.0.into())));
        let has_recorded_path = installed.is_some_and(|installed| installed.path.is_some());
        variables.push((
            "PATH".into(),
            self.service_path(if has_recorded_path { None } else { variable("PATH") }),
        ));
        variables
    }

    /// What the service adds to its environment for a call of a model, so that it goes where the person's own would.
    pub fn service_variables(&self) -> Vec<(String, OsString)> {
        let mut variables = vec![("PATH".to_owned(), self.service_path(variable("PATH")))];
        if let Some(installed) = &self.installed {
            let recorded = routing::recorded(installed, &self.home).into_iter();
            let missing = recorded.filter(|(name, _)| variable(name).is_none());
            variables.extend(missing.map(|(name, value)| (name, value.0.into())));
        }
        variables
    }

    /// A service has next to no `PATH`. This adds the one that `install` was run with, and where clients usually are.
    fn service_path(&self, own: Option<PathBuf>) -> OsString {
        let recorded = self.installed.as_ref().and_then(|installed| Some(installed.path.clone()?.0));
        let mut folders: Vec<PathBuf> = recorded
            .into_iter()
            .chain(own)
            .flat_map(|path| std::env::split_paths(&path).collect::<Vec<_>>())
            .collect();
        folders.extend([
            self.home.join(".local/bin"),
            "/opt/homebrew/bin".into(),
            "/usr/local/bin".into(),
            "/usr/bin".into(),
            "/bin".into(),
        ]);
        folders.retain(|folder| folder.is_absolute());
        std::env::join_paths(folders).unwrap_or_default()
    }

    pub fn record_install(&self, manager: Manager, program: &Path) -> Result<()> {
        let mut roots: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for root in &self.resolved_roots {
            roots.entry(root.agent).or_default().push(RecordedPath(root.path.clone()));
        }
        let archive = RecordedPath(self.settings.archive.clone());
        let config = RecordedPath(self.config_path.clone());
        let path = variable("PATH").map(RecordedPath);
        let program = Some(RecordedPath(program.to_owned()));
        let variables = routing::of_this_shell();
        let installed =
            Installed { manager: manager.to_string(), archive, config, path, program, roots, variables };
        config::write(&self.installed_path, "install", &installed)
    }

    pub fn forget_install(&self) -> Result<()> {
        durable::remove(&self.installed_path)?;
        Ok(())
    }

    /// The folder of the plugins that `connect` has given to clients. It exists only while there is one.
    pub fn connections(&self) -> PathBuf {
        config::state_folder(&self.home).join("plugins")
    }

    pub fn has_archive(&self) -> bool {
        !matches!(Store::open(&self.settings.archive), Err(xscript_store::Error::Missing(_)))
    }

    pub fn has_stale_roots(&self) -> bool {
        let roots = &self.settings.roots;
        self.lookouts.iter().any(|lookout| lookout.look(&self.home) != lookout.found)
            || roots::session_folders(roots, &self.home) != self.session_folders
    }

    pub fn has_service(&self) -> bool {
        let is_for_this = |installed: &Installed| installed.archive.0 == self.settings.archive;
        self.service(None).1.is_installed() && self.installed.as_ref().is_none_or(is_for_this)
    }

    pub fn service_program(&self) -> Option<&Path> {
        let program = self.installed.as_ref()?.program.as_ref()?;
        self.has_service().then_some(&program.0)
    }

    /// The start of a command that uses this archive and this configuration, in any shell.
    pub fn program(&self) -> String {
        let mut program = "xscriptd".to_owned();
        if !self.is_usual_archive {
            program += &format!(" --archive {}", self.shell_path(&self.settings.archive));
        }
        if !self.is_usual_config && self.config_path.exists() {
            program += &format!(" --config {}", self.shell_path(&self.config_path));
        }
        program
    }

    pub fn shell_path(&self, path: &Path) -> String {
        let spelled = |path: &Path| {
            // This form takes any byte, and bash and zsh know it.
            let escaped = || format!("$'{}'", path.as_os_str().as_bytes().escape_ascii());
            path.to_str().and_then(printable::shell_word).unwrap_or_else(escaped)
        };
        match path.strip_prefix(&self.home) {
            Ok(rest) if !rest.as_os_str().is_empty() => format!("~/{}", spelled(rest)),
            _ => spelled(path),
        }
    }

    /// A path as people write it, safe to print.
    pub fn show(&self, path: &Path) -> String {
        let short = path
            .strip_prefix(&self.home)
            .map_or(path.to_owned(), |rest| Path::new("~").join(rest).components().collect());
        printable::line(&short.to_string_lossy())
    }
}
