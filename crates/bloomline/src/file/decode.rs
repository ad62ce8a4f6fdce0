//! A head back into a filter. A checksum shows only that the bytes are as written, so every value
//! that could make a later call panic or hang is checked here.

use super::frame::{Frame, Section, damaged};
use super::{LAYOUT_CODES, RULE_CODES};
use crate::generations::{Clock, Generation};
use crate::hash::Digest;
use crate::key::OwnedKey;
use crate::layer::{Layer, Lines, Shape, classic::Native, compact::Ribbons};
use crate::memory::{BLOCK_BYTES, Memory};
use crate::rule::{Class, Levels};
use crate::settings::{GENERATIONS, Settings, Threshold};
use crate::sizing::{MAX_KEYS, Plan};
use crate::stack::Stack;
use crate::{Error, Filter, Growth, Hasher, Layout, Result};

/// Each layer doubles the capacity, so no filter comes near this.
const MAX_LAYERS: u64 = 64;

/// One epoch's removed keys, still in the file.
#[derive(Debug)]
pub(super) struct Removed {
    pub(super) epoch: u64,
    /// Of digests, which the section has in order before its padding.
    pub(super) len: usize,
    pub(super) section: Section,
}

/// A filter without its removed keys, and where those are. `memory` gets each layer's section.
pub(super) fn decode(
    head: &[u8],
    frame: &mut Frame,
    mut memory: impl FnMut(&Frame, Section) -> Result<Memory>,
) -> Result<(Filter, Vec<Removed>)> {
    let mut head = Head(head);
    let mut filter = Filter::without_layers(head.settings()?, Clock::default());
    filter.levels = Levels(head.take()?);
    let allowed = (0..head.field()?).map(|_| {
        let [hash, check] = head.take()?;
        Ok((Digest { hash, check }, head.key()?))
    });
    filter.exceptions.restore_allowed(allowed.collect::<Result<_>>()?);

    filter.exceptions.recent_removals = head.field()?;
    let mut removed = Vec::new();
    for _ in 0..head.field()? {
        let (epoch, len) = (head.field()?, head.at_most(MAX_KEYS, "removed keys")?);
        let section = frame.next_section((len * 16).next_multiple_of(BLOCK_BYTES as u64))?;
        removed.push(Removed { epoch, len: len as usize, section });
    }

    let is_windowed = filter.window().is_some();
    let (lag, mut generations) = (head.field()?, Vec::new());
    for _ in 0..head.at_most(if is_windowed { GENERATIONS } else { 1 }, "generations")? {
        let epoch = head.at_most(if is_windowed { u64::MAX } else { 0 }, "epoch")?;
        let mut generation =
            Generation { epoch, stacks: filter.generations.current.stacks.clone() };
        for class in Class::ALL {
            generation[class] = head.stack(|shape| {
                let section = frame.next_section(shape.len_bytes())?;
                memory(frame, section)
            })?;
        }
        generations.push(generation);
    }
    let mut generations = generations.into_iter();
    filter.generations.current = generations.next().ok_or_else(|| impossible("generations"))?;
    filter.generations.past = generations.collect();
    filter.generations.lag = lag.min(filter.generations.current.epoch);
    frame.check_all_claimed()?;
    Ok((filter, removed))
}

fn impossible(field: &str) -> Error {
    damaged(format!("its header has an impossible value for {field}"))
}

struct Head<'a>(&'a [u8]);

impl Head<'_> {
    fn bytes(&mut self, len: u64) -> Result<&[u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.0.split_off(..len));
        taken.ok_or_else(|| damaged("its header ends too soon"))
    }

    fn field(&mut self) -> Result<u64> {
        self.bytes(8).map(bytemuck::pod_read_unaligned)
    }

    fn take<const N: usize>(&mut self) -> Result<[u64; N]> {
        let mut fields = [0; N];
        for field in &mut fields {
            *field = self.field()?;
        }
        Ok(fields)
    }

    fn at_most(&mut self, most: u64, name: &str) -> Result<u64> {
        Some(self.field()?).filter(|&field| field <= most).ok_or_else(|| impossible(name))
    }

    fn narrow(&mut self, name: &str) -> Result<u32> {
        Ok(self.at_most(u32::MAX.into(), name)? as u32)
    }

    fn code<T: Copy>(&mut self, codes: &[T], name: &str) -> Result<T> {
        Ok(codes[self.at_most(codes.len() as u64 - 1, name)? as usize])
    }

    fn float(&mut self) -> Result<f64> {
        self.field().map(f64::from_bits)
    }

    fn key(&mut self) -> Result<OwnedKey> {
        Ok(match self.field()? {
            u64::MAX => OwnedKey::Int(self.field()?),
            len => OwnedKey::Bytes(self.bytes(len)?.into()),
        })
    }

    fn settings(&mut self) -> Result<Settings> {
        let settings = Settings {
            hasher: Hasher::new(self.code(RULE_CODES, "the key rule")?, self.field()?),
            plan: self.plan()?,
            window_ms: Some(self.field()?).filter(|&ms| ms > 0),
            threshold: Threshold {
                removed_share: self.float()?,
                layers: self.narrow("the threshold")?,
            },
        };
        settings.hasher.rule().check_built_in()?;
        settings.check().map_err(|error| damaged(error.to_string()))?;
        Ok(settings)
    }

    fn plan(&mut self) -> Result<Plan> {
        let plan = Plan {
            layout: self.code(LAYOUT_CODES, "the layout")?,
            growth: self.code(&[Growth::Grows, Growth::Fixed], "growth")?,
            is_guess: self.code(&[false, true], "the guess flag")?,
            capacity: self.at_most(MAX_KEYS, "the capacity")?,
            rate: self.float()?,
        };
        if plan.capacity > 0 && plan.rate > 0.0 && plan.rate < 1.0 {
            Ok(plan)
        } else {
            Err(impossible("a plan"))
        }
    }

    fn shape(&mut self) -> Result<Shape> {
        let (layout, size) = (self.code(LAYOUT_CODES, "a layer")?, self.field()?);
        let most = if layout == Layout::Compact { u64::MAX } else { u32::MAX.into() };
        let [probes, shards] = bytemuck::cast(self.at_most(most, "a layer")?);
        let shape = match layout {
            Layout::Blocked => Shape::Blocked(Lines { blocks: size, per_key: probes }),
            Layout::Counting => Shape::Counting(Lines { blocks: size, per_key: probes }),
            Layout::Classic => Shape::Classic(Native { bits: size, hashes: probes }),
            Layout::Compact => Shape::Compact(Ribbons { shards, groups: size, columns: probes }),
        };
        if shape.is_valid() { Ok(shape) } else { Err(impossible("a layer's shape")) }
    }

    fn stack(&mut self, mut memory: impl FnMut(Shape) -> Result<Memory>) -> Result<Stack> {
        let mut stack = Stack::new(self.plan()?);
        let is_compact = stack.plan.layout == Layout::Compact;
        let most = if stack.plan.grows() { MAX_LAYERS } else { 1 + u64::from(is_compact) };
        for at in 0..self.at_most(most, "layers")? {
            let (shape, capacity, rate) =
                (self.shape()?, self.at_most(MAX_KEYS, "a capacity")?, self.float()?);
            let room = self.at_most(shape.room(capacity), "a layer's room")?;
            let counts = matches!(shape, Shape::Counting(_));
            if capacity == 0
                || !(0.0..1.0).contains(&rate)
                || counts != (stack.plan.layout == Layout::Counting)
                || matches!(shape, Shape::Compact(_)) && !(is_compact && at == 0)
            {
                return Err(impossible("a layer"));
            }
            let mut layer = Layer::over(memory(shape)?, shape, capacity, rate);
            layer.room = room;
            stack.layers.push(layer);
        }
        Ok(stack)
    }
}
