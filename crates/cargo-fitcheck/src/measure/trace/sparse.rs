//! Stores a set of sites as the list of its members, since a test reaches only a few of a large workspace's sites.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(set: &FixedBitSet, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(set.ones())
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FixedBitSet, D::Error> {
    Ok(Vec::<usize>::deserialize(deserializer)?.into_iter().collect())
}
