//! Resolves flags, environment and configuration, once, into what the libraries need.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use directories::{BaseDirs, ProjectDirs};
use xscript_agents::{Agent, Root};
use xscript_archive::Settings;
use xscript_index::SessionKey;
use xscript_query::{Secrets, Session};
use xscript_service::{Manager, Service};
use xscript_store::Reserve;

use crate::config::{self, Alerts, Config, Installed, ModelCommand};
use crate::machine;
use crate::output::text;
use crate::roots::{self, Lookout, distinct};

/// Gives a child of the daemon its configuration file, which unlike that of `--config` need not exist.
pub const SERVICE_CONFIG: &str = "XSCRIPTD_CONFIG";

/// That of a host name. It goes into every line that introduces a version.
const LONGEST_MACHINE_NAME: usize = 255;

/// The options that every command takes.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The archive's folder [default: xscriptd in your data folder; env: XSCRIPTD_ARCHIVE]
    #[arg(long, global = true, value_name = "DIR")]
    archive: Option<PathBuf>,
    /// The configuration file [default: xscriptd/config.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not mask credentials in what is printed
    #[arg(long, global = true)]
    no_redact: bool,
}

impl Global {
    pub fn with_archive(&self, archive: &Path) -> Global {
        Global { archive: Some(archive.to_owned()), ..self.clone() }
    }
}

#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    pub home: PathBuf,
    pub config_path: PathBuf,
    /// The roots that come from the environment, an earlier install or the defaults, and not from the config.
    pub resolved_roots: Vec<Root>,
    pub lookouts: Vec<Lookout>,
    session_folders: Vec<Root>,
    pub installed: Option<Installed>,
    pub installed_path: PathBuf,
    pub secrets: Secrets,
    pub models: BTreeMap<String, ModelCommand>,
    pub alerts: Alerts,
    /// Whether the archive is the one that a command without `--archive` or its variable would use.
    pub is_usual_archive: bool,
    /// The same for the configuration file.
    is_usual_config: bool,
    config_home: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)
        .with_context(|| format!("cannot resolve the path {path:?}"))?
        .components()
        .collect())
}

pub fn session_key(session: &Session) -> SessionKey {
    SessionKey { agent: session.agent, id: session.id.clone() }
}

/// An archive within a folder that it archives would store its own files without end.
fn refuse_feedback(settings: &Settings) -> Result<()> {
    let real = settings.archive.ancestors().find_map(|above| above.canonicalize().ok()).unwrap_or_default();
    for root in &settings.roots {
        // A link that leads above the root is never followed.
        let is_followed =
            |target: &Path| !root.path.canonicalize().is_ok_and(|root| root.starts_with(target));
        for top in root.agent.layout().tops().iter().map(|top| root.path.join(top)) {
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

/// Where things are, which is known before the configuration is read.
pub struct Places {
    pub home: PathBuf,
    pub config_path: PathBuf,
    pub archive: PathBuf,
    installed: Option<Installed>,
    installed_path: PathBuf,
    is_usual_archive: bool,
    is_usual_config: bool,
}

impl Places {
    pub fn resolve(global: &Global) -> Result<Places> {
        let folders = BaseDirs::new().zip(ProjectDirs::from("", "", "xscriptd"));
        let (base, project) = folders.context("cannot find your home folder; set HOME")?;
        let home = base.home_dir().to_owned();
        let config_folder = config::folder(&project, &home);
        let installed_path = config_folder.join("service.toml");
        let installed: Option<Installed> = config::read(&installed_path)?;
        let (usual_archive, usual_config) = match &installed {
            Some(installed) => (installed.archive.0.clone(), installed.config.0.clone()),
            None => (absolute(project.data_dir())?, absolute(&config_folder.join("config.toml"))?),
        };
        let archive = global.archive.clone().or(variable("XSCRIPTD_ARCHIVE"));
        let archive = absolute(archive.as_ref().unwrap_or(&usual_archive))?;
        let config_path = global.config.clone().or(variable(SERVICE_CONFIG));
        let config_path = absolute(config_path.as_ref().unwrap_or(&usual_config))?;
        Ok(Places {
            is_usual_archive: archive == usual_archive,
            is_usual_config: config_path == usual_config,
            home,
            config_path,
            archive,
            installed,
            installed_path,
        })
    }
}

impl Context {
    /// `given_roots` are those that the service was started with; they stand in for the environment.
    pub fn resolve(global: &Global, given_roots: &[Root]) -> Result<Context> {
        let Places {
            home,
            config_path,
            archive,
            installed,
            installed_path,
            is_usual_archive,
            is_usual_config,
        } = Places::resolve(global)?;
        let config: Option<Config> = config::read(&config_path)?;
        // A mistyped name would silently archive the excluded projects. The service is always given a name.
        anyhow::ensure!(
            config.is_some() || global.config.is_none() || !given_roots.is_empty(),
            "cannot read {}: there is no such file; correct --config, or leave it out",
            config_path.display()
        );
        let config = config.unwrap_or_default();

        let mut resolved_roots = given_roots.to_vec();
        for &agent in Agent::ALL.iter().filter(|&&agent| given_roots.iter().all(|root| root.agent != agent)) {
            let mut paths: Vec<PathBuf> = variable(agent.layout().root_variable())
                .iter()
                .map(|path| absolute(path))
                .collect::<Result<_>>()?;
            let service = installed.as_ref().filter(|installed| installed.archive.0 == archive);
            paths.extend(
                service
                    .and_then(|installed| installed.roots.get(&agent))
                    .into_iter()
                    .flatten()
                    .map(|path| path.0.clone()),
            );
            if paths.is_empty() {
                paths.push(home.join(agent.layout().home_folder()));
            }
            if let Some(folder) = agent.layout().session_folder_variable().and_then(variable) {
                paths.push(absolute(
                    &folder.strip_prefix("~").map_or(folder.clone(), |rest| home.join(rest)),
                )?);
            }
            resolved_roots.extend(paths.into_iter().map(|path| Root { agent, path }));
        }
        let resolved_roots = distinct(resolved_roots);
        let lookouts = roots::lookouts(&config, &home);
        let mut all_roots = resolved_roots.clone();
        all_roots.extend(lookouts.iter().flat_map(Lookout::roots));
        let session_folders = roots::session_folders(&distinct(all_roots.clone()), &home);
        all_roots.extend(session_folders.clone());
        let settings = Settings {
            roots: distinct(all_roots),
            excluded: config.exclude.iter().map(|path| path.resolve(&home)).collect(),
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
        let config_home = variable("XDG_CONFIG_HOME")
            .filter(|path| path.is_absolute())
            .unwrap_or_else(|| home.join(".config"));
        Ok(Context {
            settings: Arc::new(settings),
            home,
            config_path,
            resolved_roots,
            lookouts,
            session_folders,
            alerts: config.alerts,
            is_usual_archive,
            is_usual_config,
            installed,
            installed_path,
            secrets: if global.no_redact { Secrets::Shown } else { Secrets::Masked },
            models: config.models,
            config_home,
        })
    }

    /// The service under `manager`, or else under the one that it was installed with.
    pub fn service(&self, manager: Option<Manager>) -> (Manager, Service) {
        let recorded = self.installed.as_ref().and_then(|installed| installed.manager.parse().ok());
        let manager = manager.or(recorded).unwrap_or(Manager::NATIVE);
        (manager, Service::new(manager, &self.home, &self.config_home))
    }

    /// Whether a root has come or gone since this was resolved.
    pub fn has_stale_roots(&self) -> bool {
        let roots = &self.settings.roots;
        self.lookouts.iter().any(|lookout| lookout.look(&self.home) != lookout.found)
            || roots::session_folders(roots, &self.home) != self.session_folders
    }

    /// Whether the service is installed, and for this archive.
    pub fn has_service(&self) -> bool {
        let is_for_this = |installed: &Installed| installed.archive.0 == self.settings.archive;
        self.service(None).1.is_installed() && self.installed.as_ref().is_none_or(is_for_this)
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

    /// A path as one word for a shell.
    pub fn shell_path(&self, path: &Path) -> String {
        let spelled = |path: &Path| {
            // This form takes any byte, and bash and zsh know it.
            let escaped = || format!("$'{}'", path.as_os_str().as_bytes().escape_ascii());
            path.to_str().and_then(text::shell_word).unwrap_or_else(escaped)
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
        text::line(&short.to_string_lossy())
    }
}
