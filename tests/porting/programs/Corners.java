import java.io.File;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

public class Corners {
    static final String ONE = "k", SAME = "k", OTHER = "o";
    enum Side { LEFT, RIGHT }
    record Point(int x, String name) {}
    record Line(Point from, List<String> tags, boolean bold, double width, char mark) {}

    static void show(String name, Callable<Object> value) {
        try {
            System.out.println(name + " " + value.call());
        } catch (NullPointerException e) {
            System.out.println(name + " null pointer");
        } catch (IllegalArgumentException e) {
            System.out.println(name + " illegal argument");
        } catch (EmptyStackException e) {
            System.out.println(name + " " + e);
        } catch (Exception e) {
            System.out.println(name + " another exception");
        }
    }

    static void optionals() {
        show("int", () -> List.of(IntStream.of(1, 2).max(), IntStream.empty().min(), OptionalInt.of(3), OptionalInt.empty()));
        show("found", () -> IntStream.range(2, 5).findFirst() + " " + IntStream.range(2, 5).reduce((a, b) -> a * b));
        show("long", () -> LongStream.range(1, 3).max() + " " + OptionalLong.of(1).getAsLong());
        show("double", () -> IntStream.of(1, 2).average() + " " + IntStream.empty().average() + " " + OptionalDouble.of(1));
        show("boxed", () -> IntStream.of(1).boxed().findFirst());
    }

    static void paths() {
        for (String text : List.of("./a", "a/./b/", ".", "", "/", "//a//b", "a/..", "a/.", "/a")) {
            Path path = Path.of(text);
            show("path", () -> Arrays.asList(path, path.getParent(), path.getFileName(), path.normalize(), path.resolve("./c"), path.resolve("/d")));
            show("file", () -> new File(text) + " " + new File(text).getName() + " " + path.equals(path.normalize()));
            show("starts", () -> path.startsWith("a") + " " + path.startsWith(Paths.get(".")) + " " + path.startsWith("/"));
        }
        show("absolute", () -> Path.of("./a").toAbsolutePath().toString().endsWith("/./a") + " " + Files.isDirectory(Path.of("./.")));
    }

    static void repeats(String key) {
        show("literal", () -> Map.of("a", 1, "a", 2));
        show("constants", () -> Map.of(ONE, 1, SAME, 2));
        show("variable", () -> Map.of(key, 1, "k", 2));
        show("distinct", () -> Map.of(key, 1, OTHER, 2).size() + " " + Map.of(Side.LEFT, 1, Side.RIGHT, 2).size());
        show("entries", () -> Map.ofEntries(Map.entry(key, 1), Map.entry(ONE, 2)));
        show("set", () -> Set.of(Side.LEFT, Side.LEFT));
        show("array", () -> Set.of("a,b,a".split(",")));
        show("copy", () -> Set.copyOf(List.of(1, 1)) + " " + Set.of(key) + " " + Set.of());
    }

    static void formats(char letter) {
        show("char", () -> String.format("%d", letter));
        show("hex", () -> String.format("%x", letter));
        show("string", () -> String.format("%c", "ab"));
        show("precision", () -> String.format("%.2d", 1));
        show("flag", () -> String.format("%05s", "a"));
        show("fit", () -> String.format("%c%c%-3s|%d", letter, 98, letter, (int) letter));
    }

    static void halves(String text) {
        String head = text.substring(0, 2), tail = text.substring(2);
        show("split", () -> text.split("").length + " " + String.join("", text.split("")).equals(text));
        show("sum", () -> (head + tail).equals(text) + " " + head.concat(tail).equals(text) + " <" + head + tail + ">");
        show("format", () -> String.format("%s%s", head, tail) + String.format("%1$s%2$s", head, tail));
        show("chars", () -> text.chars().mapToObj(c -> String.valueOf((char) c)).collect(Collectors.joining()));
        show("reduce", () -> Arrays.stream(text.split("")).reduce("", String::concat));
        show("joiner", () -> new StringJoiner("").add(head).add(tail));
        show("between", () -> text.replaceAll("", "-").length());
        String chunks = "", letters = "";
        for (int i = 0; i < text.length(); i += 2) chunks += text.substring(i, i + 2);
        for (char c : text.toCharArray()) letters += String.valueOf(c);
        System.out.println(chunks + letters);
    }

    static void futures() {
        Map<String, Integer> map = new HashMap<>(Map.of("a", 1, "b", 2, "c", 3));
        show("accept", () -> CompletableFuture.completedFuture("a").thenAccept(key -> map.remove(key)).get());
        show("run", () -> CompletableFuture.completedFuture("a").thenRun(() -> map.remove("b")).thenApply(v -> "got " + v).join());
        System.out.println(map);
    }

    static void queues(Deque<String> none) {
        show("poll", () -> none.poll());
        show("peek", () -> none.peekLast());
        show("empty", () -> new ArrayDeque<String>().poll());
        show("pop", () -> new Stack<String>().pop());
        show("top", () -> new Stack<String>().peek());
    }

    static void comparisons() {
        LocalDate day = LocalDate.of(2024, 3, 9);
        show("dates", () -> Stream.of(day.plusDays(900), day.minusDays(60), day.plusDays(5), day).map(day::compareTo).toList());
        LocalDateTime noon = LocalDateTime.of(2024, 3, 9, 12, 0);
        show("times", () -> noon.compareTo(noon.plusHours(5)) + " " + noon.compareTo(noon.minusHours(100)));
        show("durations", () -> Stream.of(9000, 1200, -300).map(n -> Duration.ofMillis(n).compareTo(Duration.ofMillis(1500))).toList());
        show("instants", () -> Stream.of(9000, 1250).map(n -> Instant.ofEpochMilli(n).compareTo(Instant.ofEpochMilli(1500))).toList());
        Short small = 3, large = 10;
        show("shorts", () -> small.compareTo(large));
    }

    static void numbers(long large, int whole) {
        Point point = new Point(3, "p");
        show("record", () -> point.hashCode() + " " + new Line(point, List.of("a"), true, 1.5, 'x').hashCode() + " " + Objects.hash(point, null));
        show("others", () -> Optional.of("a").hashCode() + " " + Map.entry("a", 2).hashCode());
        show("uuid", () -> UUID.fromString("f23e4567-e89b-12d3-a456-426614174000").hashCode());
        show("round", () -> Math.round(large) + " " + Math.round(-large) + " " + Math.round(whole) + " " + Math.round(whole / 1000) + " " + Math.round(2.5f));
    }

    public static void main(String[] args) {
        optionals();
        paths();
        repeats("k");
        formats('a');
        halves("a😀b");
        futures();
        queues(null);
        comparisons();
        numbers(12345678901L, 123456789);
    }
}
