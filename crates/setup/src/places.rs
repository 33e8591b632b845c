//! Where the archive and the configuration are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::{BaseDirs, ProjectDirs};

use crate::config::{self, Installed};

/// Gives a child of the daemon its configuration file, which unlike that of `--config` need not exist.
pub const SERVICE_CONFIG: &str = "XSCRIPTD_CONFIG";

#[derive(Clone)]
pub struct Flags {
    pub archive: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)
        .with_context(|| format!("cannot resolve the path {path:?}"))?
        .components()
        .collect())
}

/// Where things are, which is known before the configuration is read.
#[derive(Clone)]
pub struct Places {
    pub home: PathBuf,
    pub config_path: PathBuf,
    pub archive: PathBuf,
    pub(crate) installed: Option<Installed>,
    pub(crate) installed_path: PathBuf,
    pub(crate) is_usual_archive: bool,
    pub(crate) is_usual_config: bool,
}

impl Places {
    pub fn resolve(flags: &Flags) -> Result<Places> {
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
        let archive = flags.archive.clone().or(variable("XSCRIPTD_ARCHIVE"));
        let archive = absolute(archive.as_ref().unwrap_or(&usual_archive))?;
        let config_path = flags.config.clone().or(variable(SERVICE_CONFIG));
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
