//! Reads from `Cargo.lock` which packages depend on the workspace's members.

use serde::Deserialize;

use super::Workspace;

#[derive(Deserialize)]
struct LockFile {
    package: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    /// A package on a path has none.
    source: Option<String>,
    /// Each is a name. If that is ambiguous, a version follows, and if that is too, any source.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Workspace {
    /// Whether some package outside the workspace may depend on a member that runs during the build. That can happen
    /// through `[patch]`, or through a path.
    pub fn may_lend_build_time_code(&self) -> bool {
        let text = std::fs::read_to_string(self.root().join("Cargo.lock")).unwrap_or_default();
        let Ok(LockFile { package: packages }) = toml::from_str(&text) else { return true };
        let build_time = self.build_time_members();
        let mut spellings = Vec::new();
        for member in self.members().iter().filter(|member| build_time.contains(member.name.as_str())) {
            spellings.extend([member.name.to_string(), format!("{} {}", member.name, member.version)]);
        }
        let is_member = |locked: &LockedPackage| {
            locked.source.is_none() && self.members().iter().any(|member| *member.name == locked.name)
        };
        let outsiders = packages.iter().filter(|locked| !is_member(locked));
        outsiders.flat_map(|locked| &locked.dependencies).any(|dependency| spellings.contains(dependency))
    }
}
