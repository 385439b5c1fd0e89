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

public class Everyday {
    enum Op { ADD("+") { int ap(int a, int b) { return a + b; } }, SUB("-") { int ap(int a, int b) { return a - b; } }; final String s; Op(String s) { this.s = s; } abstract int ap(int a, int b); @Override public String toString() { return s; } }
    enum St { A, B; static St of(String s) { for (St x : values()) if (x.name().equalsIgnoreCase(s)) return x; return null; } }
    interface Shape { double area(); default String d() { return "area " + area(); } static Shape unit() { return () -> 1; } }
    record Range(int lo, int hi) { Range { if (lo > hi) { int t = lo; lo = hi; hi = t; } } Range(int x) { this(x, x); } int len() { return hi - lo; } }
    record Emp(String name, String dept, double pay) {}
    static List<Emp> emps() { return List.of(new Emp("a","x",1.5), new Emp("b","y",2), new Emp("c","x",3)); }
    static class Node<T> implements Iterable<T> { T v; Node<T> next; Node(T v, Node<T> n) { this.v = v; next = n; } public Iterator<T> iterator() { return new Iterator<T>() { Node<T> cur = Node.this; public boolean hasNext() { return cur != null; } public T next() { T r = cur.v; cur = cur.next; return r; } }; } }
    static class Cfg { static int made; final int id = ++made; String userName; String user_name = "u"; String URL = "U"; String url = "l"; private int count; int count() { return count + 1; } }
    static class Res implements AutoCloseable { final List<String> log; final String n; Res(List<String> l, String n) { log = l; this.n = n; } public void close() { log.add("c" + n); } }
    static class Bld { private String a = ""; Bld a(String x) { a += x; return this; } String build() { return a; } }
    static class Animal { String f(Object o) { return "AO"; } String f(String o) { return "AS"; } public String toString() { return getClass().getSimpleName(); } }
    static class Dog extends Animal { String f(String o) { return "DS" + super.f(o); } String f(Integer o) { return "DI"; } }
    static class Ctr { int n; int inc() { return ++n; } int[] st = new int[4]; Map<Integer,Integer> m = new TreeMap<>(); String go() { st[n] = inc(); m.put(n, inc()); n += inc(); return Arrays.toString(st) + m + n; } }
    static class IdOnly { int id; String x; IdOnly(int i, String x) { id = i; this.x = x; } @Override public boolean equals(Object o) { if (this == o) return true; if (o == null || getClass() != o.getClass()) return false; return id == ((IdOnly) o).id; } @Override public int hashCode() { return Objects.hash(id); } }
    static class Holder { static final List<String> LOG = new ArrayList<>(); static int v = 1; static { v = 2; } static int w = v; static int u = 5; static { u = u * 2; } }
    static class A1 { static int shared = 1; } static class B1 extends A1 { static void bump() { shared++; B1.shared++; } }
    static int sum(int a, int b) { a += b; return a; }
    static long big() { return 1L << 40; }
    static double avg(int a, int b) { return (a + b) / 2; }
    static <T extends Comparable<T>> T mx(T a, T b) { return a.compareTo(b) > 0 ? a : b; }
    static Object pick(boolean b) { return b ? 1 : 2.0; }
    static void t(String n, Callable<Object> c) { try { System.out.println(n + " " + ("" + c.call()).replace("\n", "/")); } catch (Exception e) { System.out.println(n + " THROWS " + e.getClass().getSimpleName()); } }
    public static void main(String[] args) {
        t("op", () -> Op.ADD.ap(1,2) + "" + Op.SUB + Op.SUB.name() + List.of(Op.ADD) + String.format("%s", Op.ADD) + St.of("a") + St.of("z"));
        t("shape", () -> Shape.unit().d());
        t("range", () -> new Range(3,1) + "" + new Range(2).len());
        t("group", () -> emps().stream().collect(Collectors.groupingBy(Emp::dept, TreeMap::new, Collectors.summingDouble(Emp::pay))));
        t("group2", () -> emps().stream().collect(Collectors.groupingBy(Emp::dept, TreeMap::new, Collectors.mapping(Emp::name, Collectors.joining("|")))));
        t("part", () -> emps().stream().collect(Collectors.partitioningBy(e -> e.pay() > 5, Collectors.counting())));
        t("sumInt", () -> emps().stream().collect(Collectors.summingDouble(e -> 1)) + " " + DoubleStream.of().sum() + Stream.<Emp>empty().mapToDouble(Emp::pay).sum());
        t("sortRev", () -> emps().stream().sorted(Comparator.comparing(Emp::dept).reversed().thenComparing(Emp::pay, Comparator.reverseOrder())).map(Emp::name).toList());
        t("sortKeyNull", () -> Arrays.asList("b", null, "a").stream().sorted(Comparator.nullsLast(Comparator.naturalOrder())).toList());
        t("sortNaN", () -> { List<Double> l = new ArrayList<>(List.of(2.0, Double.NaN, 1.0, 0.0, -0.0)); Collections.sort(l); return l; });
        t("sortKeyNaN", () -> { List<Double> l = new ArrayList<>(List.of(2.0, Double.NaN, 1.0)); l.sort(Comparator.comparingDouble(x -> x)); return l; });
        t("sortKeyStr", () -> Stream.of("😀", "\uFF01").sorted(Comparator.comparing(x -> x)).toList().indexOf("😀"));
        t("node", () -> { String r = ""; for (int v : new Node<>(1, new Node<>(2, null))) r += v; return r; });
        t("cfg", () -> { Cfg a = new Cfg(), b = new Cfg(); a.userName = "n"; return b.id + a.userName + a.user_name + a.URL + a.url + a.count() + Cfg.made; });
        t("locals", () -> { int userId = 1, user_id = 2, userID = 3; String list = "l", len = "n", str = "s", java = "j"; return userId + user_id + userID + list + len + str + java + List.of(1).size(); });
        t("res", () -> { List<String> l = new ArrayList<>(); try (Res a = new Res(l, "a"); Res b = new Res(l, "b")) { l.add("body"); throw new IllegalStateException(); } catch (IllegalStateException e) { l.add("catch"); } finally { l.add("fin"); } return l; });
        t("dispatch", () -> { Animal a = new Dog(); Object s = "s"; return a.f("s") + a.f(s) + a.f(1) + new Dog().f(1) + a; });
        t("ctr", () -> new Ctr().go());
        t("idOnly", () -> new IdOnly(1,"a").equals(new IdOnly(1,"b")) + "" + Stream.of(new IdOnly(1,"a"), new IdOnly(1,"b")).distinct().count() + new IdOnly(1,"").hashCode());
        t("holder", () -> Holder.v + " " + Holder.w + " " + Holder.u);
        t("shared", () -> { B1.bump(); new B1().shared++; return A1.shared + " " + B1.shared; });
        t("nums", () -> avg(1,2) + " " + big() + " " + (int) big() + mx("a","b") + mx(1,2) + pick(true) + 1/2*2.0 + 1e7 + 100.0/3 + (long) 1e19 + (5 / 2f));
        t("sw", () -> { int n = 0; for (int i = 0; i < 5; i++) { switch (i) { case 0: continue; case 1: n += 1; case 2: n += 10; break; default: n += 100; case 4: n += 1000; } n *= 2; } return n; });
        t("swExpr", () -> { String s = "b"; return switch (s) { case "a", "b" -> { if (s.isEmpty()) yield 1; yield 2; } default -> 3; } + 1.0; });
        t("closure", () -> { List<Supplier<Integer>> l = new ArrayList<>(); int i = 0; while (i < 2) { int k = i++; l.add(() -> k); } return l.get(0).get() + "" + l.get(1).get(); });
        t("closure2", () -> { List<Runnable> l = new ArrayList<>(); StringBuilder sb = new StringBuilder(); List.of("a","b").forEach(x -> l.add(() -> sb.append(x))); l.forEach(Runnable::run); return sb; });
        t("closure3", () -> { List<Supplier<String>> l = Stream.of("a","b").<Supplier<String>>map(x -> () -> x).toList(); return l.get(0).get(); });
        t("scope", () -> { int r = 0; { int x = 1; r += x; } { int x; x = 2; r += x; } for (int j = 0; j < 2; j++) { int[] z = new int[1]; z[0]++; r += z[0]; } return r; });
        t("textBlock", () -> "a\tb".length() + "\101\s|".trim() + "x".repeat(2) + "a,b".split(",", -1).length + "  a ".strip() + "a\r\nb".lines().count());
        t("indexOfInt", () -> "abc".indexOf(98));
        t("startsOff", () -> "abc".startsWith("b", 1));
        t("chars2", () -> { String s = "héllo😀"; int n = 0; for (int i = 0; i < s.length(); i++) if (Character.isLetter(s.charAt(i))) n++; return n + new StringBuilder(s).reverse().toString() + s.getBytes(StandardCharsets.UTF_8).length + s.toUpperCase(); });
        t("charCmp", () -> { char c = 'b'; return (c >= 'a' && c <= 'z') + "" + (c > 97) + (char) (c - 32) + Character.toUpperCase(c) + (int) Character.valueOf(c) + Math.max(c, 'a') + (c == 98); });
        t("charMap", () -> { Map<Character,Integer> m = new TreeMap<>(); for (char c : "aba".toCharArray()) m.merge(c, 1, Integer::sum); int[] f = new int[128]; f['a']++; return m + "" + f[97]; });
        t("charFor", () -> { String r = ""; for (char c = 'a'; c < 'd'; c++) r += c; for (int k : "a".toCharArray()) r += k; return r; });
        t("parse", () -> Integer.parseInt("+5") + Double.parseDouble(" 1e2 ") + "" + Boolean.parseBoolean("TRUE") + Long.parseLong("-9") + Integer.parseInt("１２"));
        t("fmt2", () -> String.format("%.0f %.1f%% %3d|%-3d|%S %2$s %<s", 2.5, 99.95, 1, 2, "a"));
        t("fmt3", () -> String.format("%s %s %d", 1.0f, 1e-5, 5L) + "%s-%s".formatted("a", null) + String.format("%08.3f|%+d|%e", -3.14159, 5, 0.0));
        t("fmtArr", () -> String.format("%s-%s", (Object[]) new String[]{"a","b"}));
        t("mapOps", () -> { Map<String,List<Integer>> m = new TreeMap<>(); m.computeIfAbsent("a", k -> new ArrayList<>()).add(1); m.putIfAbsent("a", null); m.put("n", null); return m + "" + m.getOrDefault("n", List.of(9)) + m.containsKey("n") + m.remove("zz"); });
        t("mapForEach", () -> { Map<String,Integer> m = new LinkedHashMap<>(); m.put("a",1); m.put("b",2); m.put("a",3); m.forEach((k, v) -> m.put(k, v + 1)); m.entrySet().removeIf(e -> e.getValue() == 3); return m; });
        t("valuesIf", () -> { Map<String,Integer> m = new TreeMap<>(Map.of("a",1,"b",2,"c",1)); m.values().removeIf(v -> v == 1); return m; });
        t("keysArg", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); Set<String> s = new HashSet<>(m.keySet()); s.remove("a"); List<String> l = new ArrayList<>(m.keySet()); return m + "" + s + l + m.keySet().containsAll(l); });
        t("unmod", () -> { List<Integer> a = new ArrayList<>(); List<Integer> u = Collections.unmodifiableList(a), c = List.copyOf(a); a.add(1); return u + "" + c; });
        t("nCopies", () -> { List<List<Integer>> l = new ArrayList<>(Collections.nCopies(2, new ArrayList<>())); l.get(0).add(1); return l; });
        t("toArr", () -> { List<String> l = List.of("a"); String[] big = new String[3]; return l.toArray(big).length + "" + big[0]; });
        t("toArr2", () -> { List<String> l = List.of("a"); String[] big = new String[l.size()]; l.toArray(big); return big[0]; });
        t("iterSet", () -> { Set<Integer> s = new TreeSet<>(List.of(1,2,3)); for (Iterator<Integer> it = s.iterator(); it.hasNext();) if (it.next() % 2 == 1) it.remove(); return s; });
        t("linked", () -> { LinkedList<Integer> l = new LinkedList<>(List.of(1,2,3)); l.push(0); l.add(1, 7); return l.removeLast() + "" + l.peek() + l.poll() + l.remove() + l + l.getLast(); });
        t("pqOrder", () -> { PriorityQueue<int[]> q = new PriorityQueue<>((a, b) -> a[0] - b[0]); q.offer(new int[]{2,0}); q.offer(new int[]{1,1}); return q.peek()[1] + "" + q.size(); });
        t("reduce", () -> Stream.of(1,2,3).reduce(0, (a, b) -> a * 10 + b) + "" + Stream.of("a").reduce(String::concat).get() + IntStream.rangeClosed(1,4).reduce(1, (a, b) -> a * b) + IntStream.range(0,3).average().orElse(0) + IntStream.range(0,0).average().orElse(0));
        t("limitPeek", () -> { List<Integer> log = new ArrayList<>(); Stream.iterate(1, x -> x + 1).peek(log::add).filter(x -> x % 2 == 0).limit(2).toList(); return log; });
        t("noTerminal", () -> { List<Integer> log = new ArrayList<>(); Stream.of(1,2).map(log::add).anyMatch(x -> x); return log; });
        t("boxedSum", () -> { Integer a = 127; Long b = 1L; Double d = 1.0; a++; d /= 2; return a + b + d + "" + a / 3 + a.compareTo(3) + d.intValue() + a.toString() + a.doubleValue() / 3; });
        t("numObj", () -> { Map<String,Object> m = Map.of("n", 7, "d", 7.0); return (int) m.get("n") / 2 + " " + (double) m.get("d") / 2 + ((Number) m.get("n")).doubleValue() / 2 + m.get("n").toString() + String.valueOf(m.get("d")); });
        t("varInfer", () -> { var l = List.of(7); var q = l.get(0) / 2; var m = new HashMap<String, Double>(); m.put("a", 7.0); return q + " " + m.get("a") / 2 + l.stream().map(x -> x / 2).toList(); });
        t("mergeD", () -> { Map<String,Double> m = new HashMap<>(); m.merge("a", 1.0, Double::sum); m.compute("a", (k, v) -> v == null ? 1 : v + 1); m.compute("b", (k, v) -> v == null ? 1 : v + 1); return new TreeMap<>(m); });
        t("hexFmt", () -> { StringBuilder sb = new StringBuilder(); for (byte b : "é".getBytes(StandardCharsets.UTF_8)) sb.append(String.format("%02x", b)); return sb; });
        t("hexLong", () -> String.format("%x", -1L));
        t("nan", () -> { double n = 0.0 / 0; return (n == n) + "" + !(n < 1) + (n != n) + Double.valueOf(n).equals(n) + (int) n + 1 / 0.0 + List.of(n).contains(0.0 / 0); });
        t("catchOrder", () -> { try { int[] a = new int[1]; return a[1]; } catch (NullPointerException e) { return "npe"; } catch (IndexOutOfBoundsException e) { return "ioobe"; } });
        t("catchErr", () -> { try { try { throw new Error("e"); } catch (Exception e) { return "exc"; } } catch (Error e) { return "err"; } });
        t("catchChecked", () -> { try { try { throw new IOException("e"); } catch (RuntimeException e) { return "rt"; } } catch (IOException e) { return "io" + e; } });
        t("catchNse", () -> { try { return new ArrayList<Integer>().iterator().next(); } catch (IllegalStateException e) { return "ise"; } catch (NoSuchElementException e) { return "nse"; } });
        t("catchNull", () -> { try { String s = null; return s.isEmpty(); } catch (NullPointerException e) { return "npe"; } });
        t("nullOps", () -> { String s = null; try { return "a".concat(s); } catch (NullPointerException e) { return "npe"; } });
        t("finallyRet", () -> { try { throw new IllegalStateException(); } finally { return "fin"; } });
        t("initCause", () -> { Exception e = new RuntimeException("a", null); Exception f = new IllegalStateException((String) null); return e.getCause() + f.getMessage() + f + new RuntimeException(f).getMessage(); });
        t("exec", () -> { ExecutorService ex = Executors.newFixedThreadPool(2); List<Future<Integer>> fs = new ArrayList<>(); for (int i = 0; i < 3; i++) { final int k = i; fs.add(ex.submit(() -> k * k)); } int s = 0; for (Future<Integer> f : fs) s += f.get(); ex.shutdown(); return s; });
        t("cfChain", () -> { CompletableFuture<Integer> f = CompletableFuture.supplyAsync(() -> 7); return f.thenCombine(CompletableFuture.completedFuture(2), (a, b) -> a / b).handle((v, e) -> e == null ? v : -1).join(); });
        t("regex2", () -> { Matcher m = Pattern.compile("(?<k>\\w+)=(\\d+)?").matcher("a=1 b="); String r = ""; while (m.find()) r += m.group("k") + m.group(2) + m.end(); return r + "a\nb".matches("a.b") + "x\n".matches("x$"); });
        t("regex4", () -> "abcdefghijk".replaceAll("(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)", "$10") + "ab".replaceAll("(a)", "$11"));
        t("regex5", () -> "cost".replaceAll("cost", "5$"));
        t("regex6", () -> "a".replaceAll("a", "C:\\"));
        t("regex7", () -> "a\nb a\nb".replaceAll("(?s:a.b) a.b", "x"));
        t("sj", () -> { StringJoiner j = new StringJoiner(",", "[", "]"); return j.add("a").add(null).toString() + j.toString().length(); });
        t("optChain", () -> Optional.of(Map.of("a", 1)).map(m -> m.get("b")).or(() -> Optional.of(4)).filter(x -> x > 3).map(x -> x / 3).orElseThrow());
        t("assignChain", () -> { int a, b; a = b = 2; int[] x = {0, 0}; int i = 0; x[i] = i = 1; a += a += 3; i = i++ + ++i; return a + " " + b + Arrays.toString(x) + i; });
        t("labeled", () -> { int n = 0; outer: for (int i = 0; i < 3; i++) { int j = 0; while (true) { j++; if (j > i) continue outer; if (i == 2) break outer; n++; } } return n; });
        t("lineStarts", () -> "a\r\nb\rc\n".replaceAll("(?m)^", ">").replaceAll("(?m)$", "<").replace("\r", "R"));
        t("iterable", () -> Stream.<Object>of("s", Map.of(), Set.of(), Map.entry(1, 2)).map(o -> o instanceof Iterable).toList());
        t("doubleHash", () -> List.of(1.5, -0.0).hashCode());
    }
}
