//! Resolves flags, environment and configuration, once, into what the libraries need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use directories::{BaseDirs, ProjectDirs};
use xscript_agents::{Agent, Root};
use xscript_archive::Settings;
use xscript_catalog::SessionKey;
use xscript_query::{Secrets, Session};
use xscript_service::{Manager, Service};
use xscript_store::Reserve;

use crate::config::{self, Config, Installed, ModelCommand};
use crate::output::text;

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

#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    pub home: PathBuf,
    pub config_path: PathBuf,
    /// The roots that come from the environment, an earlier install or the defaults, and not from the config.
    pub resolved_roots: Vec<Root>,
    pub installed: Option<Installed>,
    pub installed_path: PathBuf,
    pub secrets: Secrets,
    pub models: BTreeMap<String, ModelCommand>,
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

/// Drops the roots that are another name for an earlier one.
fn distinct(roots: impl IntoIterator<Item = Root>) -> Vec<Root> {
    let mut seen = std::collections::HashSet::new();
    let mut is_new = |root: &Root| {
        seen.insert((root.agent, root.path.canonicalize().unwrap_or_else(|_| root.path.clone())))
    };
    let mut roots: Vec<Root> = roots.into_iter().filter(|root| is_new(root)).collect();
    roots.sort_by_key(|root| root.agent);
    roots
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

impl Context {
    /// `given_roots` are those that the service was started with; they stand in for the environment.
    pub fn resolve(global: &Global, given_roots: &[Root]) -> Result<Context> {
        let folders = BaseDirs::new().zip(ProjectDirs::from("", "", "xscriptd"));
        let (base, project) = folders.context("cannot find your home folder; set HOME")?;
        let (home, installed_path) = (base.home_dir().to_owned(), project.config_dir().join("service.toml"));
        let installed: Option<Installed> = config::read(&installed_path)?;
        let recorded = |field: fn(&Installed) -> &PathBuf| installed.as_ref().map(field).cloned();
        let archive =
            global.archive.clone().or(variable("XSCRIPTD_ARCHIVE")).or(recorded(|it| &it.archive.0));
        let archive = absolute(&archive.unwrap_or_else(|| project.data_dir().to_owned()))?;
        let config_path = global.config.clone().or(variable(SERVICE_CONFIG)).or(recorded(|it| &it.config.0));
        let config_path = absolute(&config_path.unwrap_or_else(|| project.config_dir().join("config.toml")))?;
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
            resolved_roots.extend(paths.into_iter().map(|path| Root { agent, path }));
        }
        let resolved_roots = distinct(resolved_roots);
        let added =
            config.roots.iter().flat_map(|(&agent, paths)| paths.iter().map(move |path| (agent, path)));
        let added = added.map(|(agent, path)| Root { agent, path: path.resolve(&home) });
        let settings = Settings {
            archive,
            roots: distinct(resolved_roots.iter().cloned().chain(added)),
            excluded: config.exclude.iter().map(|path| path.resolve(&home)).collect(),
            reserve: config
                .reserve_mb
                .map_or(Reserve::Automatic, |megabytes| Reserve::Bytes(u64::from(megabytes) * 1_000_000)),
            machine: config
                .machine
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned()),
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

    /// A path as people write it, safe to print.
    pub fn show(&self, path: &Path) -> String {
        let short = path
            .strip_prefix(&self.home)
            .map_or(path.to_owned(), |rest| Path::new("~").join(rest).components().collect());
        text::line(&short.to_string_lossy())
    }
}
