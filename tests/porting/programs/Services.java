import java.math.*;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;
import java.util.stream.*;

public class Services {
    record Item(int quantity, BigDecimal price) {}

    static void show(String name, Callable<Object> value) {
        try {
            System.out.println(name + " " + value.call());
        } catch (ArithmeticException e) {
            System.out.println(name + " arithmetic");
        } catch (IllegalArgumentException e) {
            System.out.println(name + " illegal argument");
        } catch (Exception e) {
            System.out.println(name + " another exception");
        }
    }

    static void money() {
        List<Item> items = List.of(new Item(3, new BigDecimal("19.90")), new Item(1, BigDecimal.valueOf(0.1)));
        BigDecimal total = items.stream().map(i -> i.price().multiply(BigDecimal.valueOf(i.quantity()))).reduce(BigDecimal.ZERO, BigDecimal::add);
        System.out.println(items + " " + total + String.format(" %,.1f %s %e", total, total, total) + " " + total.intValue() + " " + total.doubleValue());
        show("made", () -> List.of(new BigDecimal(0.1), new BigDecimal(7), BigDecimal.valueOf(1e10), BigDecimal.valueOf(100.0), new BigDecimal("1e-8")));
        show("spaces", () -> new BigDecimal(" 1"));
        show("equal", () -> total.equals(new BigDecimal("59.8")) + " " + total.compareTo(new BigDecimal("59.8")) + " " + List.of(total).contains(new BigDecimal("59.8")));
        show("exact", () -> total.setScale(1) + " " + total.setScale(4));
        show("lossy", () -> total.setScale(0));
        List<BigDecimal> values = Stream.of("0.00", "-0.004", "2.5", "-12.345", "3", "1600", "1024e-5", "123456789012345678901234567890.125").map(BigDecimal::new).toList();
        for (BigDecimal a : values) {
            show("one", () -> List.of(a.negate(), a.abs(), a.signum(), a.scale(), a.stripTrailingZeros(), a.stripTrailingZeros().toPlainString(), a.negate().toPlainString(), a.longValue(), String.format("%.2f", a)));
            show("rounded", () -> Stream.of(RoundingMode.HALF_UP, RoundingMode.HALF_EVEN, RoundingMode.HALF_DOWN, RoundingMode.UP, RoundingMode.DOWN, RoundingMode.CEILING, RoundingMode.FLOOR).map(mode -> a.setScale(2, mode)).toList());
            for (BigDecimal b : values) {
                show("two", () -> List.of(a.add(b), a.subtract(b), a.multiply(b), a.max(b), a.min(b), a.divide(b, 2, RoundingMode.HALF_EVEN), a.divide(b, RoundingMode.UP)));
                show("quotient", () -> a.divide(b));
            }
        }
    }

    static void times() {
        LocalDate day = LocalDate.of(2024, 1, 31);
        LocalDateTime start = day.atStartOfDay();
        show("months", () -> List.of(day.plusMonths(1), day.minusMonths(2), day.plusMonths(1).plusYears(1), day.minusYears(1), day.plusWeeks(1), start.minusWeeks(1).plusMonths(13)));
        show("moved", () -> start.plusSeconds(5).minusMinutes(1).plus(Duration.ofHours(1)).minusSeconds(1) + " " + day.isEqual(start.toLocalDate()) + " " + start.format(DateTimeFormatter.ISO_LOCAL_DATE));
        show("between", () -> List.of(ChronoUnit.DAYS.between(day, day.plusMonths(1)), ChronoUnit.DAYS.between(start, start.minusHours(47)), ChronoUnit.MINUTES.between(start, start.plusSeconds(119))));
        Instant then = Instant.ofEpochMilli(1500);
        show("instant", () -> then.plus(2, ChronoUnit.HOURS).minus(1, ChronoUnit.SECONDS).plusMillis(7) + " " + then.minusMillis(2000).getEpochSecond());
        show("units", () -> Duration.ofHours(-47).toDays() + " " + Duration.ofMinutes(119).toHours() + " " + TimeUnit.MINUTES.toMillis(3) + " " + TimeUnit.MILLISECONDS.toMillis(3));
    }

    static void texts() {
        show("encoded", () -> Base64.getEncoder().encodeToString("hé?>".getBytes(StandardCharsets.UTF_8)) + " " + URLEncoder.encode("a b&é*~_/", StandardCharsets.UTF_8));
        for (String given : List.of("aMOp", "YQ", "YQ==", "YQ=", "Y", "YQ==\n", "a-b_")) {
            show("decoded", () -> new String(Base64.getDecoder().decode(given), StandardCharsets.UTF_8));
        }
        show("filled", () -> Pattern.compile("\\{(\\w+)}").matcher("a {x} b {y}!").replaceAll(found -> found.group(1).toUpperCase() + "$1"));
        show("others", () -> List.of(Math.toIntExact(5L), Double.max(1, 2), Objects.requireNonNullElseGet(null, () -> "x"), Collections.disjoint(List.of(1), Set.of(2))));
        show("overflow", () -> Math.toIntExact(1L << 40));
    }

    static void ranking() {
        List<String> words = new ArrayList<>(List.of("b", "cc", "a", "dd"));
        show("ranked", () -> words.stream().sorted(Comparator.comparing(String::length).reversed()).toList());
        show("longest", () -> words.stream().min(Comparator.comparing(String::length).reversed()));
        words.sort(Comparator.reverseOrder());
        System.out.printf("%s 100%%%n", words);
        System.out.printf("%%n");
        System.out.printf("%n%n");
    }

    public static void main(String[] args) {
        money();
        times();
        texts();
        ranking();
    }
}
