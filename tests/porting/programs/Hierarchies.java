import java.util.*;
import java.util.function.*;
import java.util.stream.*;
import java.time.*;
import java.time.format.*;
import java.util.regex.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.nio.file.*;
import java.nio.charset.*;
import java.io.*;

public class Hierarchies {
    static class Task implements Runnable { int n; public void run() { n++; } }
    static class Len implements Function<String,Integer> { public Integer apply(String s) { return s.length(); } }
    static class ByLen implements Comparator<String> { public int compare(String a, String b) { return a.length() - b.length(); } }
    static class Boom extends Exception { Boom(String m, Throwable c) { super(m, c); } @Override public String getMessage() { return "B:" + super.getMessage(); } }
    static class Outer { int v = 1; class In { int v = 2; int sum() { return v + Outer.this.v; } void bump() { Outer.this.v++; } } In mk() { return new In(); } }
    static class Pair<A,B> { A a; B b; Pair(A a, B b) { this.a = a; this.b = b; } static <A,B> Pair<A,B> of(A a, B b) { return new Pair<>(a, b); } }
    static class Temp { double c; Temp(double c) { this.c = c; } Temp(String s) { this(Integer.parseInt(s)); } Temp() { this("4"); c /= 8; } void set(double v) { c = v; } }
    static class Lazy { private static Lazy one; static int n; private Lazy() { n++; } static synchronized Lazy get() { if (one == null) one = new Lazy(); return one; } }
    enum Lv { LOW(1), HIGH(1); private static final Map<String,Lv> BY = new HashMap<>(); static { for (Lv l : values()) BY.put(l.name().toLowerCase(), l); } final int value; Lv(int value) { this.value = value; } int getValue() { return value; } static Lv of(String s) { return BY.get(s); } }
    record Msg(String role, String text) { static Msg user(String t) { return new Msg("u", t); } @Override public String text() { return text == null ? "" : text; } Msg with(String t) { return new Msg(role, t); } }
    sealed interface Ev permits On, Off {} record On(int n) implements Ev {} record Off(int n) implements Ev {}
    interface Named { default String n() { return "named"; } } interface Titled extends Named { default String n() { return "titled"; } } static class Both implements Named, Titled {}
    static class Par { public String n() { return "par"; } } static class Kid extends Par implements Titled {}
    static double total(double... xs) { double t = 0; for (double x : xs) t += x; return xs.length == 0 ? t : xs[0]; }
    static List<String> names(String... xs) { List<String> l = Arrays.asList(xs); Collections.sort(l); return l; }
    static String desc(Object... xs) { return xs.length + ":" + Arrays.toString(xs); }
    static void swap(Integer a, StringBuilder b, String c) { a++; b.append("x"); c += "y"; }
    static class Cnt { static int calls; static List<Integer> items() { calls++; return List.of(1,2); } int n = 3; int shrink() { return n--; } int loop() { int r = 0; for (int i = 0; i < n; i++) { shrink(); r++; } return r; } }
    static class Grow { final List<Integer> l = new ArrayList<>(List.of(1)); int getMore() { if (l.size() < 3) l.add(0); return 1; } int run() { int r = 0; for (int i = 0; i < l.size(); i++) r += this.getMore(); return r; } }
    static void t(String n, Callable<Object> c) { try { System.out.println(n + " " + ("" + c.call()).replace("\n", "/")); } catch (Exception e) { System.out.println(n + " THROWS " + e.getClass().getSimpleName()); } }
    public static void main(String[] args) {
        t("task", () -> { Task t = new Task(); Thread th = new Thread(t); th.start(); th.join(); Runnable r = t; r.run(); return t.n; });
        t("len", () -> Stream.of("ab").map(new Len()).toList() + "" + new Len().andThen(x -> x / 2).apply("abc"));
        t("byLen", () -> { List<String> l = new ArrayList<>(List.of("aa","b")); l.sort(new ByLen().reversed()); Set<String> s = new TreeSet<>(new ByLen()); s.addAll(List.of("x","y")); return l + "" + s + s.contains("z") + s.remove("q") + s; });
        t("ciSet", () -> { Set<String> s = new TreeSet<>(String.CASE_INSENSITIVE_ORDER); s.add("a"); return s.containsAll(List.of("A")) + "" + s.remove("A") + s; });
        t("boom", () -> { Exception e = new Boom("m", new IOException("c")); return e.getMessage() + e.getCause().getMessage() + e.toString().endsWith("B:m"); });
        t("outer", () -> { Outer o = new Outer(); Outer.In i = o.mk(); i.bump(); return i.sum(); });
        t("pair", () -> { Pair<Integer,Double> p = Pair.of(7, 2.0); var q = Pair.of(7, 2); return p.a / p.b + " " + q.a / q.b + (p.a + "") + p.equals(Pair.of(7, 2.0)); });
        t("temp", () -> { Temp t = new Temp(3); String r = "" + t.c; t.set(2); t.c++; return r + t.c + new Temp().c + new Temp('a').c; });
        t("lazy", () -> (Lazy.get() == Lazy.get()) + "" + Lazy.n);
        t("lv", () -> Lv.of("high") + "" + Lv.HIGH.getValue() + Lv.HIGH.ordinal() + (Lv.LOW == Lv.HIGH) + EnumSet.of(Lv.HIGH, Lv.LOW));
        t("msg", () -> Msg.user(null).text() + Msg.user(null) + Msg.user("a").with("b").equals(Msg.user("b")) + new On(1).equals(new Off(1)));
        t("defaults", () -> new Both().n() + new Kid().n());
        t("total", () -> total(1, 2) + " " + total());
        t("names", () -> names("b", "a") + desc() + desc((Object) null) + desc(new int[]{1}).charAt(0) + desc(List.of(1, 2)));
        t("swap", () -> { Integer a = 1; StringBuilder b = new StringBuilder(); String c = ""; swap(a, b, c); return a + "" + b + c; });
        t("cnt", () -> { int r = 0; for (int i = 0; i < Cnt.items().size(); i++) r++; return r + " " + Cnt.calls + new Cnt().loop(); });
        t("grow", () -> new Grow().run());
        t("growStr", () -> { String s = "ab"; int n = 0; for (int i = 0; i < s.length(); i++) { if (n++ == 0) s += "c"; } return n; });
        t("afterLoop", () -> { int i; for (i = 0; i < 3; i++) {} return i; });
        t("ternSide", () -> { int i = 0; boolean b = i++ > 0 && i++ > 0; int j = b ? i++ : --i; return i + "" + j; });
        t("whileAssign", () -> { Iterator<String> it = List.of("a","").iterator(); String s, r = ""; while (!(s = it.next()).isEmpty()) r += s; return r; });
        t("sbNull", () -> { String s = null; return new StringBuilder().append(s).append(new char[]{'a'}).append(1.0f).append('a' + 1).append((char) 98).insert(0, 'c').reverse(); });
        t("sbKey", () -> { StringBuilder sb = new StringBuilder("a"); List<Object> l = new ArrayList<>(); l.add(sb); String s = "" + sb + sb.append("b"); return s + l; });
        t("concatOrder", () -> { List<Integer> l = new ArrayList<>(); return l.size() + "" + l.add(1) + l + l.size(); });
        t("fmtOrder", () -> { List<Integer> l = new ArrayList<>(); return String.format("%s %s", l, l.add(1)); });
        t("emptyStr", () -> Optional.of("").orElse("d") + Objects.requireNonNullElse("", "d") + Optional.of(false).orElseGet(() -> true) + new ArrayDeque<>(List.of(0)).poll());
        t("indexOfMixed", () -> { List<Object> l = List.of(1, true, 1.0); return l.indexOf(true) + "" + l.stream().distinct().count() + l.equals(List.of(1, 1, 1)); });
        t("distinctRec", () -> Stream.of(List.of(1), List.of(1), List.of(2)).distinct().count());
        t("replaceAllMap", () -> { Map<String,Integer> m = new TreeMap<>(Map.of("a", 3)); m.replaceAll((k, v) -> v / 2); m.computeIfPresent("a", (k, v) -> null); return m; });
        t("putAllTree", () -> { Map<String,Integer> m = new TreeMap<>(); m.putAll(Map.of("b",1,"a",2)); return m + "" + m.equals(Map.of("a",2,"b",1)) + new LinkedHashMap<>(m) + m.hashCode(); });
        t("entriesSorted", () -> { Map<String,Integer> m = Map.of("a",2,"b",1); return m.entrySet().stream().sorted(Map.Entry.<String,Integer>comparingByValue().reversed()).collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (a, b) -> a, LinkedHashMap::new)); });
        t("chm", () -> { Map<String,Integer> m = new ConcurrentHashMap<>(); m.put("a", 1); m.merge("a", 1, Integer::sum); m.forEach((k, v) -> m.remove(k)); m.put("z", 1); return m + "" + new HashMap<>(m) + m.values() + m.keySet().contains("z") + m.entrySet(); });
        t("setOps", () -> { Set<Integer> a = new LinkedHashSet<>(List.of(3,1,2)); a.retainAll(Set.of(1,3)); a.add(3); a.removeAll(List.of(9)); return a + "" + a.add(1) + a.equals(Set.of(1,3)) + new ArrayList<>(a); });
        t("removeIfThrow", () -> { List<Integer> l = new ArrayList<>(List.of(1,2,1)); l.remove((Object) 1); l.removeAll(l); return l; });
        t("skipNeg", () -> Stream.of(1,2,3).skip(1).limit(0).toList() + "" + IntStream.range(3,1).sum() + Stream.of(3,1).sorted(Comparator.reverseOrder()).findFirst().get());
        t("reuse", () -> { List<Integer> src = new ArrayList<>(List.of(1,2)); List<Integer> out = src.stream().collect(Collectors.toList()); int[] arr = {2,1}; int[] sorted = Arrays.stream(arr).sorted().toArray(); src.clear(); return out + "" + arr[0] + sorted[0]; });
        t("supplierStream", () -> { Supplier<Stream<Integer>> s = () -> Stream.of(1,2).map(x -> x + 1); return s.get().count() + s.get().count(); });
        t("joinObj", () -> Stream.of(1.0, null, true).map(String::valueOf).collect(Collectors.joining(",")) + Stream.of(1.0, true).map(Object::toString).toList());
        t("mathMix", () -> Math.max(1, 2L) / 4 + " " + Math.round(7 / 2) + Math.round(-0.4) + Math.sqrt(4) + Math.abs(-7) / 2 + (int) Math.ceil(7 / 2.0) + Math.round(1234.5678 * 100) / 100.0 + Math.min(0.0, -0.0) + Math.pow(10, 7));
        t("longDbl", () -> { long t = 1700000000123L; return t / 1000 + " " + t / 1000.0 + " " + (double) t + (int) t + t % 1000 + (float) 2; });
        t("blank", () -> "\u00a0".isBlank() + "" + " \t".isBlank() + "a".equalsIgnoreCase(null) + Character.isDigit('²') + Character.isLetter('中') + Character.isUpperCase('中') + Character.isWhitespace('\u3000'));
        t("subEmoji", () -> "a😀".substring(0, 2).length() + "" + "😀a".indexOf("a") + "😀".repeat(2).length() + "😀".isEmpty() + "😀a".contains("a"));
        t("truncBytes", () -> "中文".substring(0, 1).getBytes(StandardCharsets.UTF_8).length);
        t("replaceEmpty", () -> "abc".replace("", "-") + "aaa".replace("aa", "b") + "a.b".replaceFirst(".", "") + "a\\b".replace("\\", "\\\\"));
        t("files", () -> { Path d = Files.createTempDirectory("x"); Path f = d.resolve("a.txt"); Files.writeString(f, "a\r\nb\n"); return Files.readAllLines(f) + "" + Files.readString(f).length() + f.getFileName() + Files.exists(d.resolve("no")); });
        t("fileMissing", () -> { try { return Files.readString(Path.of("/nonexistent/x")); } catch (IOException e) { return "io"; } });
        t("fileBad", () -> { Path d = Files.createTempDirectory("x"); try { return Files.readString(d); } catch (RuntimeException e) { return "rt"; } catch (IOException e) { return "io"; } });
        t("assertIn", () -> { try { try { throw new AssertionError("a"); } catch (Exception e) { return "swallowed"; } } catch (AssertionError e) { return "passed"; } });
        t("timeoutIo", () -> { try { if (true) throw new TimeoutException("t"); throw new IOException(); } catch (IOException e) { return "io"; } catch (TimeoutException e) { return "to"; } });
        t("nfeIse", () -> { try { try { throw new NumberFormatException("n"); } catch (IllegalStateException e) { return "ise"; } } catch (IllegalArgumentException e) { return e; } });
        t("rethrowCause", () -> { try { try { throw new IllegalStateException("a"); } catch (IllegalStateException e) { throw new IllegalArgumentException("b"); } } catch (IllegalArgumentException e) { return e.getCause(); } });
        t("checkedRt", () -> { try { throw new Exception("c"); } catch (RuntimeException e) { return "rt"; } catch (Exception e) { return e.getClass().getSimpleName() + e.getClass().getName(); } });
        t("nseInStream", () -> { try { return Stream.of(1).map(x -> Collections.<Integer>emptyList().iterator().next()).toList(); } catch (NoSuchElementException e) { return "nse"; } });
        t("cas", () -> { AtomicReference<String> r = new AtomicReference<>(); AtomicBoolean b = new AtomicBoolean(); AtomicLong l = new AtomicLong(7); return r.compareAndSet(null, "a") + "" + b.compareAndSet(false, true) + b + l.get() / 2 + r.getAndSet("b"); });
        t("latch", () -> { CountDownLatch c = new CountDownLatch(1); return c.await(1, TimeUnit.MILLISECONDS) + "" + c.getCount(); });
        t("className", () -> { Object o = new ArrayList<>(); return o.getClass().getSimpleName() + new On(1).getClass().getSimpleName() + (((Object) "s").getClass() == String.class) + String.class.isInstance(1) + Integer.class.isInstance(true); });
    }
}
