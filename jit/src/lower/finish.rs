//! Turns Cranelift's result into an artifact.
//!
//! Cranelift can relocate only the targets of calls, and its conditional traps all lead to `ud2`. So
//! immediates are compiled as placeholders and found again in the bytes, and each guard's jump is redirected
//! to a call, whose return address names the guard.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use foldhash::HashMap;

use super::Lowered;
use super::states::PendingSite;
use crate::code::{Artifact, BODY, CALL, Details, Link, Records, Relocation, Site, encode};
use crate::runtime::Helper;

/// Each use of an immediate has a number of its own, and must be found exactly once. Other bytes that look
/// the same then show as a second find.
pub(super) struct Placeholders {
    /// The high half. Its top bit is set, so that Cranelift does not take it for a displacement.
    mark: u16,
    links: Vec<Link>,
}

impl Placeholders {
    /// Keeps small numbers from looking like zeros.
    const SCRAMBLE: u16 = 0x5B3D;

    pub fn new(seed: u8) -> Self {
        Self { mark: 0xD69A + 0x0135 * u16::from(seed), links: Vec::new() }
    }

    pub fn add(&mut self, link: Link) -> u32 {
        self.links.push(link);
        u32::from(self.mark) << 16 | u32::from((self.links.len() - 1) as u16 ^ Self::SCRAMBLE)
    }

    fn locate(&self, code: &[u8]) -> Option<Vec<Relocation>> {
        let mut offsets = vec![None; self.links.len()];
        for start in
            memchr::memmem::find_iter(code, &self.mark.to_le_bytes()).filter_map(|mark| mark.checked_sub(2))
        {
            let number = u16::from_le_bytes([code[start], code[start + 1]]) ^ Self::SCRAMBLE;
            if offsets
                .get_mut(usize::from(number))
                .is_some_and(|offset| offset.replace(start as u32).is_some())
            {
                return None;
            }
        }
        offsets
            .into_iter()
            .zip(&self.links)
            .map(|(offset, &link)| Some(Relocation { offset: offset?, link }))
            .collect()
    }
}

fn displacement(code: &[u8], offset: usize) -> i32 {
    i32::from_le_bytes(code[offset..][..4].try_into().expect("four bytes"))
}

struct Assembly<'a> {
    artifact: Artifact,
    /// Equal sites share their details.
    details: HashMap<(&'a PendingSite, u32), u32>,
}

impl<'a> Assembly<'a> {
    fn add_site(&mut self, offset: usize, site: &'a PendingSite, landing: u32) {
        let PendingSite { state, catches, kind, ref references, .. } = *site;
        let record = Details { state, catches, kind, landing, references };
        let details = *self
            .details
            .entry((site, landing))
            .or_insert_with(|| encode(&mut self.artifact.records.encoded, &record));
        self.artifact.records.sites.push(Site { offset: offset as u32, details });
    }

    /// Appends the call through which a guard leaves, and gives its offset.
    fn add_exit(&mut self, site: &'a PendingSite) -> usize {
        let start = self.artifact.code.len();
        self.artifact.code.extend([CALL, 0, 0, 0, 0]);
        self.artifact
            .relocations
            .push(Relocation { offset: start as u32 + 1, link: Link::Helper(Helper::Trap) });
        self.add_site(start + 5, site, 0);
        start
    }
}

/// `None` if the placeholders are ambiguous.
pub(super) fn assemble(compiled: &CompiledCode, lowered: Lowered) -> Option<Artifact> {
    let Lowered { homes, callees, placeholders, sites, encoded, mut state_objects } = lowered;
    let buffer = &compiled.buffer;
    let mut code = [&[0; BODY], buffer.data()].concat();
    let relocations = placeholders.locate(&code)?;
    // Room to patch the instruction after the last call.
    code.extend([0xCC; 5]);
    let layout = buffer.frame_layout().expect("a function has a frame");
    let homes = layout.frame_to_fp_offset - layout.stackslots[homes].offset;
    state_objects.sort_unstable();
    state_objects.dedup();
    let artifact =
        Artifact { code, relocations, records: Records { sites: Vec::new(), encoded }, homes, state_objects };
    let mut assembly = Assembly { artifact, details: HashMap::default() };

    let ranges = buffer.get_srclocs_sorted();
    let site_at = |offset: u32| {
        let range = ranges
            .get(ranges.partition_point(|range| range.end <= offset))
            .filter(|range| range.start <= offset)?;
        sites.get(range.loc.bits() as usize)
    };
    let landings: HashMap<u32, u32> = (buffer.call_sites())
        .filter_map(|call| match call.exception_handlers {
            &[FinalizedMachExceptionHandler::Default(landing)] => {
                Some((call.ret_addr, BODY as u32 + landing))
            }
            _ => None,
        })
        .collect();
    for relocation in buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else {
            return None;
        };
        assembly
            .artifact
            .relocations
            .push(Relocation { offset: BODY as u32 + relocation.offset, link: callees[name.index()] });
        if let Some(site) = site_at(relocation.offset) {
            let returns_to = relocation.offset + 4;
            assembly.add_site(
                BODY + returns_to as usize,
                site,
                landings.get(&returns_to).copied().unwrap_or(0),
            );
        }
    }

    let traps: foldhash::HashSet<i64> = buffer.traps().iter().map(|trap| i64::from(trap.offset)).collect();
    let mut exits = HashMap::<&PendingSite, usize>::default();
    for range in ranges {
        let Some(site) = sites.get(range.loc.bits() as usize).filter(|site| site.is_guard) else { continue };
        for start in (range.start..range.end.saturating_sub(5)).map(|start| start as usize) {
            let (bytes, end) = (buffer.data(), start + 6);
            let is_conditional_jump = bytes[start] == 0x0F && bytes[start + 1] & 0xF0 == 0x80;
            if is_conditional_jump
                && traps.contains(&(end as i64 + i64::from(displacement(bytes, start + 2))))
            {
                let exit = *exits.entry(site).or_insert_with(|| assembly.add_exit(site));
                assembly.artifact.code[BODY + start + 2..][..4]
                    .copy_from_slice(&((exit - BODY - end) as u32).to_le_bytes());
            }
        }
    }
    // The last return address must lie within the code.
    assembly.artifact.code.push(0xCC);
    assembly.artifact.records.sites.sort_unstable_by_key(|site| site.offset);
    Some(assembly.artifact)
}
