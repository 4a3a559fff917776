import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.TimeZone;

/** Dates and times, in any zone but the default one. */
class Time {
    static void run() {
        LocalDate date = LocalDate.of(2020, 1, 31).plusDays(1).plusMonths(1).minusWeeks(1);
        LocalDateTime moment = date.atTime(LocalTime.of(12, 30)).plusHours(1);
        WarmUp.use(date.toString(), date.getDayOfWeek(), date.isBefore(LocalDate.parse("2021-02-03")), moment.toString());
        WarmUp.use(date.format(DateTimeFormatter.ISO_DATE), moment.format(DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS")));
        WarmUp.use(ChronoUnit.DAYS.between(date, date), Period.between(date, date).toString(), Duration.ofSeconds(90).plusMillis(1).toString());
        WarmUp.use(Duration.between(Instant.now(), Instant.ofEpochMilli(0)).toMillis(), Instant.EPOCH.toString());
        ZoneId zone = TimeZone.getTimeZone("Etc/UTC").toZoneId();
        WarmUp.use(LocalDateTime.now(zone), LocalDate.now(zone), moment.atZone(ZoneId.of("Europe/Paris")).toString());
    }
}
