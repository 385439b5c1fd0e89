import java.util.*;
import java.util.function.*;

/** Each line would print something else if it were translated word for word. */
public class SilentRisks {
    static void show(Object value) { System.out.println(value); }

    static String kind(int n) { return "int"; }
    static String kind(long n) { return "long"; }
    static String kind(double n) { return "double"; }
    static String kind(String s) { return "String"; }
    static String kind(Object o) { return "Object"; }
    static String kind(List<?> l) { return "List"; }
    static String kind(int a, int... rest) { return "varargs " + rest.length; }

    public static void main(String[] args) {
        show(Optional.of(0).orElse(5) + " " + Optional.of("").orElse("x") + Optional.of(false).orElse(true));
        String none = null;
        Object flag = true;
        show("a" + none + null + flag + 1.0 + 1e10 + 1e-4 + List.of(1, "b", false) + Map.of("k", List.of()) + 'c');
        show(1 + 2 + "x" + 1 + 2 + ('a' + 1) + (char) ('a' + 1));
        show(-7 / 2 + " " + -7 % 2 + " " + 7 / -2 + " " + 7 / 2.0 + " " + -7.5 % 2 + " " + 1 / 0.0 + " " + 0.0 / 0);
        Object one = 1;
        show(one.equals(true) + " " + one.equals(1.0) + " " + one.equals(1) + " " + List.of(1).equals(List.of(true)));
        show(Objects.equals(none, null) + " " + "a".equals(none) + " " + List.<Object>of(1, 2).contains(true));
        try { show(none.equals("a")); } catch (NullPointerException e) { show("no receiver"); }
        try { show(none.toString()); } catch (NullPointerException e) { show("no receiver"); }
        show(String.valueOf(flag) + Optional.of(true) + Optional.empty() + new TreeMap<>(Map.of("b", 2.0, "a", 1.5)));
        show("[" + "\u3000a \n".trim() + "][" + "\u3000a\u00a0".strip() + "]" + "\u00a0".isBlank());
        show(String.format("%s %s %b %b %s%n%5.2f|%-5s|%05d|%,d|%x|%%|%e", null, true, null, "x", List.of(1), 2.675, "a", -42, 1234567, -1, 12345.678));
        show("%2$s %1$s %3$.1f".formatted("a", "b", 0.25));
        System.out.printf("%d%% of %s%n", 5, none);
        Map<String, Integer> counts = new HashMap<>();
        show(counts.get("missing"));
        String emoji = "a😀b";
        show(emoji.length() + " " + emoji.substring(1, 3) + " " + emoji.indexOf("b") + " " + (int) emoji.charAt(1));
        try { show("abc".substring(1, 9)); } catch (StringIndexOutOfBoundsException e) { show(e.getMessage()); }
        int below = -1;
        try { show(List.of(1, 2).get(below)); } catch (IndexOutOfBoundsException e) { show("no last item"); }
        try { show(new int[] {1}[below]); } catch (ArrayIndexOutOfBoundsException e) { show("no last element"); }
        show(kind(1) + kind(1L) + kind(1f) + kind("") + kind(one) + kind(new ArrayList<>()) + kind('c') + kind(1, 2, 3));
        show(Arrays.asList("a.b".split(".")) + " " + Arrays.asList("a,b,,".split(",")) + Arrays.asList(",a".split(",")));
        show(Arrays.asList("a1b22c".split("(\\d)+")) + " " + Arrays.asList("abc".split("")) + Arrays.asList("a b c".split(" ", 2)));
        show("a.b".replaceAll(".", "x") + "a1b2".replaceFirst("(\\d)", "<$1>") + "a.b".replace(".", "$") + "é1".replaceAll("\\w", "_"));
        show(Boolean.parseBoolean("false") + " " + Boolean.parseBoolean("TRUE") + " " + Boolean.parseBoolean(null));
        for (String text : new String[] {" 1", "1_0", "+7", "99999999999", ""}) {
            try { show(Integer.parseInt(text)); } catch (NumberFormatException e) { show(e.getMessage()); }
        }
        for (int n = 0; n < 5; n++) {
            switch (n) {
                case 0:
                case 1: System.out.print("low ");
                case 2: System.out.print("two "); break;
                default: System.out.print("other ");
                case 4: System.out.print("four ");
            }
        }
        List<Supplier<Integer>> later = new ArrayList<>();
        for (int n = 0; n < 3; n++) {
            int copy = n;
            later.add(() -> copy);
            later.add(() -> { int twice = copy * 2; return twice; });
            later.add(new Supplier<>() { public Integer get() { return -copy; } });
        }
        { int same = 7; later.add(() -> same); }
        { int same = 8; later.add(() -> same); }
        for (String word : List.of("a", "bb")) later.add(word::length);
        for (Supplier<Integer> each : later) System.out.print(each.get() + " ");
        double widened = 3;
        int narrowed = 7;
        narrowed *= 1.5;
        show(widened + " " + narrowed + " " + (true ? 1 : 2.0) + " " + Math.round(-2.5) + " " + Math.round(2.5) + " " + (int) -2.9);
        List<Integer> numbers = new ArrayList<>(List.of(5, 6, 1));
        numbers.remove(1);
        numbers.remove(Integer.valueOf(1));
        show(numbers);
    }
}
