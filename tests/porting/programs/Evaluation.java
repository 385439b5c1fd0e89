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

public class Evaluation {
    record P(String name, int age) {}
    record Box(List<String> items) {}
    enum Color { RED, GREEN; }
    static class Acc { int n; int next() { return ++n; } int getNext() { return ++n; } public String toString() { return "Acc" + n; } }
    static int counter = 0;
    static int getId() { return ++counter; }
    static String over(Object o) { return "obj"; } static String over(String o) { return "str"; } static String over(long o) { return "long"; } static String over(Integer o) { return "Integer"; }
    static class Base { String who = "base"; Base() { init(); } void init() {} String who() { return who; } private String p() { return "bp"; } String callP() { return p(); } static String s() { return "bs"; } }
    static class Sub extends Base { String who = "sub"; int v = 3; int w; void init() { v = 7; w = 9; } private String p() { return "sp"; } static String s() { return "ss"; } }
    static class Money { final int c; Money(int c) { this.c = c; } public boolean equals(Object o) { return o instanceof Money m && m.c == c; } public int hashCode() { return c; } }
    static class Ver implements Comparable<Ver> { int v; Ver(int v) { this.v = v; } public int compareTo(Ver o) { return v - o.v; } public String toString() { return "v" + v; } }
    static int fin() { int x = 1; try { return x; } finally { x = 2; } }
    static <T extends Number> double half(T v) { return v.doubleValue() / 2; }
    static <T> T id(T v) { return v; }
    static class MyEx extends RuntimeException { final int code; MyEx(String m, int code) { super(m); this.code = code; } }
    static void t(String n, Callable<Object> c) { try { System.out.println(n + " " + ("" + c.call()).replace("\n", "/")); } catch (Exception e) { System.out.println(n + " THROWS " + e.getClass().getSimpleName()); } }
    public static void main(String[] args) {
        t("getId", () -> Math.max(getId(), getId()) + "," + Objects.requireNonNullElse(Integer.valueOf(getId()), 0) + counter);
        t("getNextIdx", () -> { int[] a = new int[5]; Acc c = new Acc(); a[c.getNext()] += 4; a[c.getNext()]++; return Arrays.toString(a) + c; });
        t("getNextPut", () -> { Map<Integer,Integer> m = new TreeMap<>(); Acc c = new Acc(); m.put(c.getNext(), c.getNext()); return m; });
        t("getNextFor", () -> { Acc c = new Acc(); int k = 0; List<Integer> l = new ArrayList<>(List.of(1,2)); l.replaceAll(x -> c.getNext()); return l + "" + Character.isLetterOrDigit((char) (48 + c.getNext())) + c; });
        t("putOrder", () -> { Map<String,Integer> m = new LinkedHashMap<>(); List<String> l = new ArrayList<>(List.of("a","b")); m.put(l.remove(0), l.size()); return m; });
        t("putOrder2", () -> { Map<String,Integer> m = new LinkedHashMap<>(); int i = 0; m.put("k" + i, i++); m.put("j" + i++, i); return m; });
        t("arrOrder", () -> { int[] a = new int[3]; List<Integer> l = new ArrayList<>(List.of(1,2)); a[l.size()] = l.remove(0); return Arrays.toString(a); });
        t("over", () -> over(1) + over("a") + over((Object) "a") + over('c') + over(Integer.valueOf(1)) + over(1.0));
        t("init", () -> { Sub s = new Sub(); Base b = s; return s.v + " " + s.w + s.who + b.who + s.who() + s.callP() + Sub.s(); });
        t("recSet", () -> new HashSet<>(List.of(new Box(List.of("a")), new Box(List.of("a")))).size());
        t("recStr", () -> new Box(List.of("a", "b")));
        t("money", () -> { Set<Money> s = new HashSet<>(); s.add(new Money(1)); s.add(new Money(1)); return s.size() + "" + (new Money(1) == new Money(1)) + List.of(new Money(2)).contains(new Money(2)); });
        t("ver", () -> { List<Ver> l = new ArrayList<>(List.of(new Ver(2), new Ver(1))); Collections.sort(l); return l + "" + Collections.max(l) + l.stream().max(Comparator.naturalOrder()).get(); });
        t("fin", () -> fin());
        t("half", () -> half(3) + " " + id(7) / id(2) + " " + (id(1) + id(2.0)));
        t("removeIdx", () -> { List<Integer> l = new ArrayList<>(List.of(5,6,1)); l.remove(1); l.remove(Integer.valueOf(5)); return l; });
        t("removeInteger", () -> { List<Integer> l = new ArrayList<>(List.of(2,0,1)); Integer k = 0; l.remove(k); return l; });
        t("keySetRemove", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); m.keySet().remove("a"); return m; });
        t("keySetRetain", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1,"b",2)); m.keySet().retainAll(Set.of("a")); return m; });
        t("keySetVar", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1,"b",2)); Set<String> ks = m.keySet(); ks.removeIf(k -> k.equals("a")); return m; });
        t("keyIter", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); Iterator<String> it = m.keySet().iterator(); while (it.hasNext()) { it.next(); it.remove(); } return m; });
        t("valuesRemove", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); m.values().remove(1); return m; });
        t("setValue", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); for (Map.Entry<String,Integer> e : m.entrySet()) e.setValue(e.getValue() + 1); return m; });
        t("entryLive", () -> { Map<String,Integer> m = new HashMap<>(Map.of("a",1)); String r = ""; for (var e : m.entrySet()) { m.put(e.getKey(), 5); r += e.getValue(); } return r; });
        t("chmIter", () -> { Map<String,Integer> m = new ConcurrentHashMap<>(Map.of("a",1,"b",2)); for (String k : m.keySet()) m.remove(k); return m; });
        t("cowIter", () -> { List<String> l = new CopyOnWriteArrayList<>(List.of("a","b","c")); String r = ""; for (String s : l) { r += s; l.remove(s); } return r + l; });
        t("strSort", () -> Stream.of("😀", "\uFF01", "a").sorted().toList().indexOf("😀"));
        t("sortNull", () -> { List<String> l = new ArrayList<>(List.of("b","a")); l.sort(null); return l; });
        t("boolSort", () -> Stream.of(true, false).sorted().toList());
        t("streamLate", () -> { List<Integer> l = new ArrayList<>(List.of(1)); Stream<Integer> s = l.stream().map(x -> x * 2); l.add(2); return s.toList(); });
        t("streamLoop", () -> { List<Stream<Integer>> ss = new ArrayList<>(); for (int k : List.of(1,2)) ss.add(Stream.of(10).map(x -> x + k)); return ss.stream().flatMap(s -> s).toList(); });
        t("streamLoop2", () -> { Stream<Integer> s = Stream.of(1,2,3,4,5,6); for (int k : List.of(2,3)) s = s.filter(x -> x % k != 0); return s.toList(); });
        t("findNull", () -> Arrays.asList(null, "a").stream().findFirst());
        t("toMapNull", () -> Stream.of("a").collect(Collectors.toMap(x -> x, x -> (String) null)));
        t("groupNull", () -> Stream.of("a").collect(Collectors.groupingBy(x -> (String) null)));
        t("maxTie", () -> Stream.of(new P("a",1), new P("b",1)).max(Comparator.comparingInt(P::age)).get() + "" + Stream.of(new P("a",1), new P("b",1)).min(Comparator.comparingInt(P::age)).get());
        t("maxByTie", () -> Stream.of(new P("a",1), new P("b",1)).collect(Collectors.maxBy(Comparator.comparingInt(P::age))).get());
        t("charsMap", () -> "abc".chars().map(c -> c + 1).mapToObj(c -> (char) c).map(String::valueOf).collect(Collectors.joining()));
        t("charSum", () -> "ab".chars().sum() + "" + (char) ('a' + 1) + ('a' + 1) + (int) 'a');
        t("dblList", () -> { List<Double> l = new ArrayList<>(); l.add(1.0); l.add((double) 2); double d = 3; l.add(d); d = 7 / 2; l.add(d); return l; });
        t("dblArr", () -> { double[] a = {1, 2}; a[0] = 3; a[1] += 1; return Arrays.toString(a); });
        t("dblRet", () -> { Supplier<Double> s = () -> 1d; ToDoubleFunction<Integer> f = x -> x; return f.applyAsDouble(3) / 2 + " " + f.applyAsDouble(3); });
        t("castObj", () -> { Object o = 3; double d = (int) o; Object p = 2.9; return d + " " + ((Number) p).intValue() + (int) (double) p; });
        t("compound", () -> { int i = 7; i /= 2.0; i *= 1.5; long l = 5; l -= 0.5; char c = 'a'; c += 1; byte b = 127; b++; return i + " " + l + c + b; });
        t("boolOps", () -> { boolean a = true; a &= false; a |= true; a ^= true; return a + "" + (true & false) + (true ^ true); });
        t("ternNull", () -> { Map<String,Integer> m = new HashMap<>(); Integer x = m.containsKey("a") ? m.get("a") : null; return x; });
        t("boolUnbox", () -> { Map<String,Boolean> m = new HashMap<>(); if (m.get("a")) return "yes"; return "no"; });
        t("boolUnbox2", () -> { Map<String,Boolean> m = new HashMap<>(); return !m.get("a"); });
        t("strSwitchNull", () -> { String s = null; switch (s) { case "a": return 1; default: return 2; } });
        t("nullConcat", () -> { String s = null; s += "a"; Object o = null; return s + o + null + 1 + 2 + 'c' + 1.0f; });
        t("hash", () -> { int h = 0; for (char c : "hello world foo".toCharArray()) h = 31 * h + c; return h; });
        t("sbChar", () -> { StringBuilder sb = new StringBuilder(); sb.append('a').append(1).append(1.0).append((Object) null).insert(0, true); sb.setLength(sb.length() - 1); return sb + "" + sb.charAt(0) + sb.isEmpty() + new StringBuilder("a").equals(new StringBuilder("a")); });
        t("sbChar2", () -> new StringBuilder('a').toString().length());
        t("arr2d", () -> { int[][] g = new int[2][2]; g[0][0] = 1; int[][] c = g.clone(); c[0][1] = 2; return Arrays.deepToString(g); });
        t("asListInt", () -> Arrays.asList(new int[]{1,2}).size());
        t("listOfArr", () -> { String[] a = {"x"}; List<String> l = List.of(a); a[0] = "y"; return l; });
        t("setEq", () -> Set.of(1).equals(new TreeSet<>(List.of(1))) + "" + Map.of("a",1).keySet().equals(Set.of("a")) + List.of(1).equals(Set.of(1)));
        t("dequeIter", () -> { Deque<Integer> d = new ArrayDeque<>(); d.push(1); d.push(2); d.offer(3); Stack<Integer> s = new Stack<>(); s.push(1); s.push(2); return d + "" + s + d.peek() + s.peek(); });
        t("queueRemove", () -> { Queue<Integer> q = new LinkedList<>(List.of(5,0)); q.remove(0); return q; });
        t("pq", () -> { PriorityQueue<Integer> q = new PriorityQueue<>(Comparator.reverseOrder()); q.addAll(List.of(1,3,2)); q.add(0); return q.poll() + "" + q.poll(); });
        t("treeCopy", () -> { TreeMap<String,Integer> a = new TreeMap<>(Comparator.reverseOrder()); a.put("a",1); a.put("b",2); return new TreeMap<>(a) + "" + a.keySet() + a.values() + a.entrySet(); });
        t("treeSetCopy", () -> { TreeSet<String> a = new TreeSet<>(Comparator.reverseOrder()); a.add("a"); a.add("b"); return new TreeSet<>(a); });
        t("addAllSelf", () -> { List<Integer> l = new ArrayList<>(List.of(1)); l.addAll(l); return l; });
        t("myEx", () -> { try { throw new MyEx("m", 3); } catch (MyEx e) { return e.getMessage() + e.code + e.getCause(); } });
        t("exCause", () -> { try { try { throw new IOException("io"); } catch (IOException e) { throw new RuntimeException(e); } } catch (RuntimeException e) { return e.getMessage() + "|" + e.getCause().getMessage(); } });
        t("exAfter", () -> { Exception saved = null; try { throw new IllegalStateException("x"); } catch (IllegalStateException e) { saved = e; } return saved; });
        t("exInst", () -> { try { Integer.parseInt("x"); return 0; } catch (Exception e) { return (e instanceof IllegalArgumentException) + e.getMessage() + (e instanceof IllegalStateException); } });
        t("exMaxEmpty", () -> { try { return Collections.max(new ArrayList<Integer>()); } catch (IllegalArgumentException e) { return "iae"; } catch (NoSuchElementException e) { return "nse"; } });
        t("exDate", () -> { try { return LocalDate.parse("x"); } catch (IllegalArgumentException e) { return "iae"; } catch (RuntimeException e) { return "rt"; } });
        t("dateParse", () -> LocalDate.parse("20240102"));
        t("uuidParse", () -> UUID.fromString("12345678123456781234567812345678"));
        t("dur", () -> Duration.ofMillis(-1500).toMillis() + " " + Duration.ofMillis(-1500).getSeconds() + Duration.ofHours(25) + Duration.ofSeconds(90));
        t("dt", () -> LocalDateTime.of(2024,1,2,3,4,5,6000000) + " " + LocalDateTime.of(2024,1,2,3,4));
        t("inst", () -> Instant.ofEpochMilli(1700000000123L) + " " + Instant.ofEpochMilli(0));
        t("split", () -> Arrays.toString("a1b22c".split("\\d")) + Arrays.toString("".split(",")) + Arrays.toString(" a b".split("\\s+")) + Arrays.toString("abc".split("")) + Arrays.toString("a|b".split("|")));
        t("repl", () -> "a.b".replaceAll(".", "x") + "abc".replaceAll("x*", "-") + "a$b".replace("$", "\\") + "ab".replaceAll("(a)|b", "[$1]") + "abc".replaceAll("b*", "-"));
        t("regexCase", () -> Pattern.compile("é", Pattern.CASE_INSENSITIVE).matcher("É").find() + "" + "中文".matches("[\\u4e00-\\u9fa5]+"));
        t("matcherReuse", () -> { Matcher m = Pattern.compile("\\d").matcher("1a2"); String r = m.replaceAll("x"); return r + m.find(); });
        t("fmt", () -> String.format("%5.2f|%-5s|%05d|%,d|%s|%10.3e|%b|%c|%x", 1.005, "a", -42, 1234567, List.of(1.0), 12345.678, null, 'z', -1));
        t("lower", () -> "İ".toLowerCase().length() + "ß".toUpperCase() + "ΑΣ".toLowerCase());
        t("joinNull", () -> String.join(",", Arrays.asList("a", null)) + String.valueOf((Object) null) + Objects.toString(null, "d"));
        t("contains", () -> { Object o = List.of("a"); return o.toString() + "abc".contains("") + "abc".indexOf("", 10) + "abc".compareTo("abd") + "a".compareToIgnoreCase("B"); });
        t("round", () -> Math.round(-2.5) + " " + Math.round(2.5f) + " " + Math.ceil(-0.5) + Math.abs(-0.0) + Math.pow(2, 3) + Math.max(1, 2.0) + Math.max(3, 2.0) + Math.floorMod(-1, 3) + 5 % -3 + 5.5 % 2);
        t("enumOps", () -> Color.valueOf("RED").compareTo(Color.GREEN) + "" + Color.RED.equals("RED") + new EnumMap<Color,Integer>(Color.class) + Arrays.toString(Color.values()));
        t("optMap", () -> Optional.of("a").map(x -> (String) null).orElse("d") + Optional.ofNullable(0).orElse(5) + Optional.of("").filter(String::isEmpty));
        t("orElseEager", () -> { Acc c = new Acc(); Optional.of(1).orElse(c.next()); return c; });
        t("atomic", () -> { AtomicInteger a = new AtomicInteger(1), b = new AtomicInteger(1); return a.equals(b) + "" + a + a.getAndIncrement() + a.updateAndGet(x -> x * 3); });
        t("cf", () -> CompletableFuture.supplyAsync(() -> 1).thenApply(x -> x / 2).get());
        t("cfEx", () -> { try { return CompletableFuture.supplyAsync(() -> { if (true) throw new IllegalStateException("x"); return 1; }).get(); } catch (ExecutionException e) { return "EE" + e.getCause().getMessage(); } });
        t("cfJoin", () -> { try { return CompletableFuture.supplyAsync(() -> { if (true) throw new IllegalStateException("x"); return 1; }).join(); } catch (IllegalStateException e) { return "ISE"; } catch (CompletionException e) { return "CE" + e.getCause().getMessage(); } });
        t("cfExc", () -> { return CompletableFuture.supplyAsync(() -> { if (true) throw new IllegalStateException("x"); return "a"; }).exceptionally(e -> e.getMessage() + "|" + e.getCause()).join(); });
        t("cfTimeout", () -> { try { return new CompletableFuture<String>().get(20, TimeUnit.MILLISECONDS); } catch (TimeoutException e) { return "TO"; } });
        t("forMut", () -> { List<Integer> l = new ArrayList<>(List.of(1,2,3)); int n = 0; for (int i = 0; i < l.size(); i++) { if (l.get(i) == 1) l.add(9); n++; } return n; });
        t("doCont", () -> { int i = 0, n = 0; do { i++; if (i % 2 == 0) continue; n++; } while (i < 5); return n; });
        t("tryCont", () -> { String r = ""; for (int i = 0; i != 3; i++) { try { if (i == 1) continue; r += "a"; } finally { r += i; } } return r; });
        t("arrayIdentity", () -> new int[] {1}.equals(new int[] {1}));
        t("paths", () -> Path.of("a", "/b") + " " + Path.of("a").getParent() + new File("a", "/b") + Path.of("/a").getParent());
        t("doFinally", () -> { int n = 0, rounds = 0; do { try { rounds++; continue; } finally { n++; } } while (n < 3); return rounds; });
        t("badDate", () -> { try { return LocalDate.parse("2024-02-30"); } catch (DateTimeParseException e) { return "no"; } });
    }
}
