//! What can only be settled once every option has been seen.

use super::Parser;
use crate::error::{OptionError, Result};
use crate::{Flags, Options};

const SMALLEST_STACK_KB: u64 = 136;

impl Parser<'_> {
    pub(super) fn finish(mut self) -> Result<Options> {
        self.translate_gc_logging()?;
        self.publish_flags();
        if !self.options.inspection.trace.is_empty() {
            // Compiled and saved code would run without being traced.
            (self.options.interpret_only, self.options.no_cache) = (true, true);
        }
        let flags = &mut self.options.flags;
        for size in [&mut flags.max_heap_size, &mut flags.initial_heap_size, &mut flags.min_heap_size] {
            size.take_if(|size| *size == 0);
        }
        flags.active_processor_count.take_if(|count| *count == 0);
        check_ratios("Heap", flags.min_heap_free_ratio, flags.max_heap_free_ratio)?;
        check_ratios("Metaspace", flags.min_metaspace_free_ratio, flags.max_metaspace_free_ratio)?;
        check_heap(flags).map_err(|message| OptionError::Initialization(message.to_owned()))?;
        match flags.thread_stack_size {
            0 => {}
            1..SMALLEST_STACK_KB => {
                return Err(OptionError::Unsupported(format!(
                    "\nThe Java thread stack size specified is too small. Specify at least {SMALLEST_STACK_KB}k"
                )));
            }
            kilobytes => self.options.thread_stack_size = kilobytes as usize * 1024,
        }
        Ok(self.options)
    }

    fn translate_gc_logging(&mut self) -> Result {
        let Options { flags, log, .. } = &mut self.options;
        if flags.print_gc {
            log.warn_at_start("gc", "-XX:+PrintGC is deprecated. Will use -Xlog:gc instead.".into());
        }
        if flags.print_gc_details {
            log.warn_at_start("gc", "-XX:+PrintGCDetails is deprecated. Will use -Xlog:gc* instead.".into());
        }
        let selection = if flags.print_gc_details { "gc*" } else { "gc" };
        match &self.gc_log_file {
            Some(file) => log.apply(&format!("{selection}:file=\"{file}\"")),
            None if flags.print_gc || flags.print_gc_details => log.apply(selection),
            None => Ok(()),
        }
    }
}

fn check_ratios(area: &str, least: u32, most: u32) -> Result {
    if least <= most {
        return Ok(());
    }
    let (least, most) = (format!("Min{area}FreeRatio ({least})"), format!("Max{area}FreeRatio ({most})"));
    Err(OptionError::Invalid(format!(
        "{least} must be less than or equal to {most}\n{most} must be greater than or equal to {least}"
    )))
}

fn check_heap(flags: &Flags) -> std::result::Result<(), &'static str> {
    let exceeds = |a: Option<u64>, b: Option<u64>| a.zip(b).is_some_and(|(a, b)| a > b);
    let (least, initial, most) = (flags.min_heap_size, flags.initial_heap_size, flags.max_heap_size);
    let conflicts = [
        (exceeds(Some(2 << 20), most), "Too small maximum heap"),
        (exceeds(Some(1 << 20), initial), "Too small initial heap"),
        (exceeds(Some(1 << 20), least), "Too small minimum heap"),
        (exceeds(initial, most), "Initial heap size set to a larger value than the maximum heap size"),
        (exceeds(least, most), "Incompatible minimum and maximum heap sizes specified"),
        (exceeds(least, initial), "Incompatible minimum and initial heap sizes specified"),
        (flags.new_ratio == 0, "Invalid young gen ratio specified"),
    ];
    conflicts.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, message)| Err(message))
}
