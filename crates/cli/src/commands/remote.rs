use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use xscript_replica::{Location, Prepared, Proxy};
use xscript_setup::config::{self, RecordedPath};
use xscript_setup::remotes::{self, Recorded};

use crate::Outcome;
use crate::context::{Context, absolute};
use crate::outcome::usage_error;
use crate::output::table::{self, Column};
use crate::output::units::{agreeing, count, moment};
use crate::output::{self, note, say, text};

const EXAMPLES: &str = "\
Examples:
  xscriptd remote add disk /mnt/backup/xscriptd
  xscriptd remote add cloud s3://bucket/xscriptd --region eu-west-1 \\
      --credentials ~/.config/xscriptd/s3

On another machine, with a copy of the first one's identity:
  xscriptd remote add disk /mnt/backup/xscriptd --identity identity.txt";

#[derive(Debug, clap::Subcommand)]
pub enum Remote {
    /// Add a remote, making it and its identity if need be
    #[command(after_help = EXAMPLES)]
    Add(Add),
    /// List the remotes
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop using a remote; what it holds stays
    Remove {
        /// Its name
        name: String,
    },
}

#[derive(Debug, clap::Args)]
pub struct Add {
    /// What to call it
    #[arg(value_parser = plain_word)]
    name: String,
    /// A folder, or s3://BUCKET/PREFIX
    url: String,
    /// The age identity that encrypts it [default: identity.txt beside config.toml]
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// The address of an S3 service other than AWS
    #[arg(long, value_name = "URL", env = "AWS_ENDPOINT_URL", hide_env_values = true)]
    endpoint: Option<String>,
    /// The bucket's region [default: us-east-1]
    #[arg(long, env = "AWS_REGION", hide_env_values = true, value_parser = plain_word)]
    region: Option<String>,
    /// A private file with AWS_ACCESS_KEY_ID=... and AWS_SECRET_ACCESS_KEY=... [default: those variables]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Put the bucket's name in the host name, as Alibaba OSS, Tencent COS and Huawei OBS require
    #[arg(long)]
    virtual_hosted: bool,
    /// Have the service also take in what other machines push there
    #[arg(long)]
    pull: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn plain_word(text: &str) -> Result<String, &'static str> {
    let is_plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_plain.then(|| text.to_owned()).ok_or("use only letters, digits, dots, dashes and underscores")
}

/// What was known of a remote may be of another disk at the same place. It need not exist.
fn drop_cache(context: &Context, remote: &xscript_replica::Remote) {
    if !remote.is_busy(&context.settings.archive) {
        _ = std::fs::remove_dir_all(remote.cache_folder(&context.settings.archive));
    }
}

impl Add {
    fn location(&self) -> Result<Location> {
        let Some(rest) = self.url.strip_prefix("s3://") else {
            let path = self.url.strip_prefix("file://").unwrap_or(&self.url);
            if path.contains("://") {
                usage_error(
                    &"a remote is a folder or s3://BUCKET/PREFIX; give a server's address with --endpoint",
                );
            }
            return Ok(Location::Folder { folder: absolute(path.as_ref())? });
        };
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let bucket =
            plain_word(bucket).unwrap_or_else(|rule| usage_error(&format!("in a bucket's name, {rule}")));
        let is_address = |it: &String| {
            (it.starts_with("http://") || it.starts_with("https://"))
                && it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/[]".contains(&byte))
        };
        if !self.endpoint.iter().all(is_address) {
            usage_error(&"write the endpoint as https://HOST or http://HOST:PORT, with no credentials in it");
        }
        let region =
            self.region.clone().or_else(|| plain_word(&std::env::var("AWS_DEFAULT_REGION").ok()?).ok());
        Ok(Location::S3 {
            bucket,
            prefix: prefix.trim_matches('/').to_owned(),
            endpoint: self.endpoint.as_ref().map(|endpoint| endpoint.trim_end_matches('/').to_owned()),
            region: region.unwrap_or_else(|| "us-east-1".into()),
        })
    }

    fn run(self, context: &Context) -> Result<()> {
        let (name, location, mut all) =
            (&self.name, self.location()?, remotes::recorded(&context.config_path)?);
        if let Some(other) = all.get(name) {
            ensure!(
                other.location == location,
                "there is a remote called {name} already, at {}; choose another name, or remove that one first",
                other.location
            );
        }
        if let Location::Folder { folder } = &location {
            ensure!(
                !folder.starts_with(&context.settings.archive),
                "cannot use {location} as a remote: it lies in the archive; choose a folder on another disk"
            );
            ensure!(
                context.settings.roots_of(folder).next().is_none(),
                "cannot use {location} as a remote: it lies in an agent's folder; choose a folder on another disk"
            );
        }
        let known = all.get(name).map(|it| it.identity.0.clone());
        let identity =
            self.identity.or(known).unwrap_or_else(|| context.config_path.with_file_name("identity.txt"));
        let credentials = self.credentials.map(|path| absolute(&path).map(RecordedPath)).transpose()?;
        let identity = RecordedPath(absolute(&identity)?);
        let mut recorded = Recorded {
            location,
            identity,
            credentials,
            virtual_hosted: false,
            pull: self.pull,
            certificates: None,
            proxy: None,
        };
        let mut needs_variables = false;
        if let Location::S3 { endpoint, .. } = &recorded.location {
            let is_plain = endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://"));
            if !is_plain && let Some(path) = variable("SSL_CERT_FILE") {
                recorded.certificates = Some(RecordedPath(absolute(path.as_ref())?));
            }
            recorded.proxy = Proxy::from_variables(if is_plain { "http" } else { "https" }, variable);
            recorded.virtual_hosted = self.virtual_hosted;
            needs_variables = recorded.credentials.is_none();
        }
        let remote = xscript_replica::Remote::from(recorded.clone());
        let Prepared { made_identity, machines } = remote.prepare()?;
        drop_cache(context, &remote);
        all.insert(name.clone(), recorded);
        config::write(&remotes::path(&context.config_path), "remote", &all)?;

        say!("Added the remote {name} at {}.", context.show(remote.location.to_string().as_ref()))?;
        if let Some(proxy) = &remote.network.proxy {
            say!(
                "It keeps your shell's proxy, {}. To change that, add it again.",
                text::line(&proxy.to_string())
            )?;
        }
        if let Some(certificates) = &remote.network.certificates {
            say!("It also trusts the certificates in {}.", context.show(certificates))?;
        }
        let identity = context.show(&remote.identity);
        say!(
            "\n{} {identity}.",
            if made_identity { "Made the identity" } else { "It is encrypted with the identity" }
        )?;
        let warning = "Keep a copy of that file elsewhere, such as in a password manager.\n\
                       Without it the remote cannot be read, by you or by anyone.";
        say!("{}\n", console::style(warning).yellow().bold())?;
        if needs_variables {
            say!(
                "The service does not see your shell's AWS variables. For it to push, add the remote again with --credentials FILE."
            )?;
        }
        if machines > 0 {
            say!(
                "{} {} pushed there. Take that in:  xscriptd pull",
                count(machines, "machine"),
                agreeing(machines, "has", "have")
            )?;
        }
        let does = if self.pull { "pushes and pulls" } else { "pushes" };
        let once = if context.has_service() { "" } else { ", once you run `xscriptd install`" };
        Ok(say!("The service {does} by itself{once}.\nTo push now:  xscriptd push")?)
    }
}

fn list(context: &Context, json: bool) -> Result<()> {
    let all = remotes::all(context)?;
    let rows = all.iter().map(|(name, it)| {
        (name, it.location.to_string(), it.standing(&context.settings.archive).pushed, &it.identity)
    });
    if json {
        let row = |(name, url, pushed, identity): (_, _, _, &PathBuf)| serde_json::json!({"name": name, "url": url, "last_push": pushed, "identity": identity.to_string_lossy()});
        return Ok(output::json(&rows.map(row).collect::<Vec<_>>())?);
    }
    if all.is_empty() {
        note!("There is no remote yet. Add one with `xscriptd remote add NAME URL`.");
        return Ok(());
    }
    let rows: Vec<_> = rows
        .map(|(name, url, pushed, _)| [name.clone(), pushed.map_or("never".into(), moment), text::line(&url)])
        .collect();
    let columns = [Column::left("NAME"), Column::left("LAST PUSH"), Column::left("URL").folded()];
    say!("{}", table::render(&columns, &rows, table::screen_width()).join("\n"))?;
    for (name, remote) in &all {
        say!("The identity for {name} is {}", context.show(&remote.identity))?;
    }
    Ok(())
}

fn remove(context: &Context, name: &str) -> Result<()> {
    let mut all = remotes::recorded(&context.config_path)?;
    let remote = all
        .remove(name)
        .with_context(|| format!("there is no remote called {name:?}; see `xscriptd remote list`"))?;
    let remote = xscript_replica::Remote::from(remote);
    config::write(&remotes::path(&context.config_path), "remote", &all)?;
    drop_cache(context, &remote);
    let (place, identity) = (text::line(&remote.location.to_string()), context.show(&remote.identity));
    Ok(say!(
        "Removed the remote {}. What is at {place} stays, and so does its identity {identity}.",
        text::line(name)
    )?)
}

impl Remote {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Remote::Add(add) => add.run(context)?,
            Remote::List { json } => list(context, json)?,
            Remote::Remove { name } => remove(context, &name)?,
        }
        Ok(Outcome::Done)
    }
}
