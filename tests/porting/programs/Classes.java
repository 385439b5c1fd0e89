import java.util.*;
import java.util.function.*;

public class Classes {
    interface Shape {
        double UNIT = 1;
        double area();
        default String label() { return name() + " of " + area() * UNIT; }
        String name();
        static Shape unit() { return new Square(1); }
    }

    record Square(double side) implements Shape {
        Square { if (side < 0) throw new IllegalArgumentException("negative"); side = Math.floor(side); }
        Square() { this(2); }
        public double area() { return side * side; }
        public String name() { return "square"; }
    }

    record Named(String name, double area) implements Shape { }
    record Pair<A, B>(A firstPart, B secondPart) { }

    enum Level { LOW, HIGH }

    enum Operation implements IntBinaryOperator {
        PLUS("+") { int apply(int a, int b) { return a + b; } },
        TIMES("*") { int apply(int a, int b) { return a * b; } },
        ALSO_TIMES("*") { int apply(int a, int b) { return b * a; } };
        static final Map<String, Operation> BY_SIGN = new HashMap<>();
        static { for (Operation each : values()) BY_SIGN.putIfAbsent(each.value, each); }
        private final String value;
        Operation(String value) { this.value = value; }
        abstract int apply(int a, int b);
        public int applyAsInt(int a, int b) { return apply(a, b); }
    }

    static abstract class Animal implements Comparable<Animal> {
        static int count;
        protected String name = "animal";
        private final List<String> log = new ArrayList<>();
        int legs;
        { log.add("made"); count++; }
        Animal() { this("nameless"); }
        Animal(String name) { this.name = name; }
        Animal(int legs) { this.legs = legs; }
        abstract String sound();
        private String secret() { return "base"; }
        String name() { return name + secret(); }
        @Override public String toString() { return name + " " + sound() + legs + log; }
        @Override public int compareTo(Animal other) { return name.compareTo(other.name); }
        @Override public boolean equals(Object o) { return o instanceof Animal a && a.name.equals(name); }
        @Override public int hashCode() { return Objects.hash(name, 1); }
    }

    static class Dog extends Animal {
        String name = "hidden";
        Dog() { }
        Dog(String name, int legs) { super(name); this.legs = legs; }
        Dog(int legs) { super(legs); }
        String sound() { return "woof"; }
        private String secret() { return "dog"; }
        @Override String name() { return super.name() + name + super.name + secret(); }
    }

    static class Request {
        private final String url;
        private Request(Builder builder) { url = builder.url; }
        static Builder builder() { return new Builder(); }
        static class Builder {
            private String url;
            Builder url(String url) { this.url = url; return this; }
            Request build() { return new Request(this); }
        }
    }

    static class Countdown implements Iterable<Integer> {
        int from = 3;
        public Iterator<Integer> iterator() {
            return new Iterator<>() {
                int at = from;
                public boolean hasNext() { return at > 0; }
                public Integer next() { return at--; }
            };
        }
    }

    @FunctionalInterface interface Greeter { String greet(String who); default String twice(String who) { return greet(greet(who)); } }

    static final String PREFIX = "p";
    static final String DERIVED = PREFIX + "q";
    static final Shape FIRST = new Named(DERIVED, 2);
    private int total = 10;

    class Adder { int add(int n) { total += n; return Classes.this.total; } }

    static <T extends Comparable<T>> T largest(List<T> items) {
        T best = items.get(0);
        for (T each : items) if (each.compareTo(best) > 0) best = each;
        return best;
    }

    public static void main(String... args) {
        System.out.println(Shape.unit().label() + new Square(2.7) + new Square().equals(new Square(2)) + FIRST.label() + FIRST);
        Pair<Integer, List<String>> pair = new Pair<>(7, List.of("a"));
        System.out.println(pair + " " + pair.firstPart() / 2 + pair.secondPart().size());
        System.out.println(Level.valueOf("HIGH").ordinal() + " " + Arrays.toString(Level.values()) + Level.LOW.compareTo(Level.HIGH) + Level.LOW.name());
        switch (Level.HIGH) { case LOW -> System.out.println("low"); case HIGH -> System.out.println("high"); }
        IntBinaryOperator times = Operation.BY_SIGN.get("*");
        System.out.println(times.applyAsInt(3, 4) + " " + Operation.PLUS.apply(3, 4) + Operation.values().length + times);
        List<Animal> animals = new ArrayList<>(List.of(new Dog("rex", 4), new Dog(), new Dog(3)));
        Collections.sort(animals);
        System.out.println(animals + " " + Animal.count + animals.get(0).name() + largest(animals) + animals.get(2).hashCode());
        System.out.println(new HashSet<>(List.of(new Dog(), new Dog())).size() + " " + (animals.get(0) == new Dog(3)));
        System.out.println(Request.builder().url("u").build().url);
        for (int n : new Countdown()) System.out.print(n);
        Greeter polite = who -> "dear " + who;
        System.out.println(polite.twice("you"));
        Classes outer = new Classes();
        Adder adder = outer.new Adder();
        System.out.println(adder.add(5));
        int base = 100;
        class Local { int plus(int n) { return base + n; } }
        record Point(int x, int y) { }
        System.out.println(new Local().plus(1) + " " + new Point(1, 2) + new Point(1, 2).getClass().getSimpleName());
        Function<Integer, Integer> twice = n -> n * 2;
        Supplier<List<String>> maker = ArrayList::new;
        BiFunction<String, Double, Named> named = Named::new;
        Predicate<String> empty = String::isEmpty;
        System.out.println(twice.andThen(n -> n / 3).apply(4) + " " + maker.get() + named.apply("n", 1.0) + empty.negate().test(""));
        Map<String, Integer> braces = new HashMap<>() {{ put("a", base); }};
        System.out.println(braces);
    }
}
