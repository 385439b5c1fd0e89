import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Names and scopes that Python would mix up. */
public class Scopes {
    String name = "field";
    int len = 2;
    List<String> from = new ArrayList<>();
    final String greeting = "hello " + name;
    final Supplier<String> later = () -> { String local = name; return local + len; };
    static int[] $odd = {1}, 数量 = {2};

    Scopes(String name) { from.add(name + greeting); }

    String shadow(Object value) {
        if (value instanceof String name) from.add(name);
        return name;
    }

    int len() { return len + from.size(); }

    static <T> Predicate<T> once() { Set<T> seen = new HashSet<>(); return seen::add; }
    static List<Integer> noisy(String label) { System.out.print(label); return new ArrayList<>(List.of(1)); }
    static int sum(int... str) { int sum = 0; for (int range : str) sum += range; return sum; }

    static class Base { String who() { return "base"; } }
    static class Late extends Later { String who() { Supplier<String> up = () -> super.who(); return up.get() + "!"; } }
    static class Later extends Base { static final List<String> ALL = List.of(Early.ONE, "two"); }
    static class Early { static final String ONE = new Base().who(); }
    interface Loud { default String who() { return "loud"; } }
    static class Both extends Base implements Loud { public String who() { return Loud.super.who() + super.who(); } }

    public static void main(String[] args) {
        Scopes self = new Scopes("argument");
        System.out.println(self.shadow("pattern") + self.from + self.len() + self.later.get() + $odd[0] + 数量[0]);
        int userId = 1, user_id = 2, lambda = 3, None = 4, java = 5, print = 6;
        System.out.println(sum(userId, user_id, lambda, None, java, print) / -2 + " " + sum(new int[] {1, 2}) + sum());
        int item = 10;
        System.out.println(Stream.of(1, 2).map(Integer::valueOf).map(n -> n + item).flatMap(n -> Stream.of(1, 2).map(m -> m * n)).toList());
        System.out.println(Stream.of(1, 1, 2).filter(once()).toList());
        System.out.println(noisy("a").contains(noisy("b").get(0)) + " " + noisy("c").containsAll(noisy("d")));
        String text = "before";
        Supplier<Integer> bound = text::length;
        text = "after!!";
        System.out.println(bound.get() + new Late().who() + Later.ALL + new Both().who());
        List<Runnable> tasks = new ArrayList<>();
        for (String outer : List.of("x", "y")) {
            int size;
            size = tasks.size();
            List.of(1, 2).forEach(inner -> tasks.add(() -> System.out.print(outer + inner + size)));
            try { throw new RuntimeException(outer); } catch (RuntimeException e) { tasks.add(() -> System.out.print(e.getMessage())); }
        }
        tasks.forEach(Runnable::run);
        String copy = "";
        for (char unit : "a😀".toCharArray()) copy += unit;
        System.out.println(copy.equals("a😀") + " " + Math.max(0.0 / 0, 1) + Math.min(0.0, -0.0));
        Object held = List.of(7);
        var total = ((List<Integer>) held).get(0) / 2;
        long big = 1L << 40;
        System.out.println(total + " " + (int) big + " " + (big >>> 38) + (char) 65 + (int) 'A' + (float) 1 / 4 + 1_000 + 0b11);
        Object[] mixed = {1, "s", null};
        for (int i = 0; i < mixed.length; i++) if (mixed[i] instanceof String s && !s.isEmpty()) tasks.add(() -> System.out.println(s));
        tasks.get(tasks.size() - 1).run();
        int[] counter = {0};
        Runnable count = () -> counter[0]++;
        IntSupplier next = () -> ++counter[0];
        count.run();
        System.out.println(next.getAsInt() + "\ud83d\ude00");
    }
}
