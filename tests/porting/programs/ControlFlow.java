import java.util.*;

public class ControlFlow {
    static int calls;
    static int next() { return ++calls; }

    static class Door implements AutoCloseable {
        final String name;
        Door(String name) { this.name = name; }
        @Override public void close() { System.out.println("closed " + name); }
    }

    static class Refused extends Exception {
        final int code;
        Refused(int code, Throwable cause) { super("refused " + code, cause); this.code = code; }
    }

    static String size(int n) {
        return switch (n) {
            case 0 -> "none";
            case 1, 2 -> "few";
            default -> {
                if (n < 0) yield "negative";
                yield "many";
            }
        };
    }

    static String describe(Object value) {
        if (!(value instanceof String text)) {
            return value instanceof Integer n && n > 1 ? "big " + n : value instanceof Boolean ? "flag" : "other";
        }
        return text.toUpperCase();
    }

    static int guarded() {
        try { throw new IllegalStateException(); }
        catch (IllegalArgumentException | IllegalStateException e) { System.out.println(e + " " + e.getMessage()); return 1; }
        finally { System.out.println("finally"); }
    }

    public static void main(String[] args) throws Exception {
        outer:
        for (int i = 0; i < 4; i++) {
            for (int j = 0; ; j++) {
                if (j == 2) continue outer;
                if (i == 3) break outer;
                if (j == i) continue;
                System.out.print(i + "" + j + " ");
            }
        }
        int n = 0;
        do { if (++n == 2) continue; System.out.print(n); } while (n < 4);
        for (int a = 0, b = 10; a < b; a += 3, b--) { if (a == 3) continue; System.out.print(" " + a + ":" + b); }
        for (int i = 10; i >= 0; i -= 5) System.out.print(" " + i);
        List<Integer> growing = new ArrayList<>(List.of(1));
        for (int i = 0; i < growing.size(); i++) if (growing.size() < 4) growing.add(i);
        System.out.println(growing);
        found: { for (int x : growing) if (x == 2) break found; System.out.println("absent"); }
        for (int i = 0; i < 4; i++) {
            switch (i) {
                case 0: if (n > 0) break; System.out.print("never");
                case 1: continue;
                case 2: { System.out.print("two"); break; }
            }
            System.out.print("[" + i + "]");
        }
        System.out.println(size(0) + size(2) + size(-1) + size(9));
        int points = switch ("b") { case "a": yield 1; case "b": if (n > 0) yield 2; default: yield 3; };
        System.out.println(points + " " + (switch (n) { case 4 -> n++; default -> 0.5; }) + " " + n);
        char letter = 'b';
        switch (letter) { case 'a' -> System.out.println("A"); case 'b' -> System.out.println("B"); default -> { } }
        System.out.println(describe("x") + describe(2) + describe(true) + describe(1));
        int[] cells = new int[4];
        int at = 0;
        cells[at++] = at++;
        cells[next()] += 5;
        cells[at] = at = 3;
        int left, right;
        left = right = cells[1]++ + --cells[0];
        System.out.println(Arrays.toString(cells) + at + calls + left + right);
        Map<Integer, Integer> order = new TreeMap<>();
        order.put(next(), next());
        System.out.println(order);
        int[][] grid = new int[2][3];
        grid[0][1] = 4;
        System.out.println(Arrays.deepToString(grid) + Arrays.toString(new boolean[1]) + Arrays.toString(new double[] {1, 2}));
        try (Door a = new Door("a"); Door b = new Door("b"); Door c = null) {
            throw new Refused(7, new ArithmeticException("inner"));
        } catch (RuntimeException e) {
            System.out.println("wrong handler");
        } catch (Refused e) {
            System.out.println(e.getMessage() + e.code + e.getCause());
        }
        try { System.out.println(1 / (n - n)); } catch (ArithmeticException e) { System.out.println(e.getMessage()); }
        System.out.println(guarded());
        Iterator<String> words = List.of("p", "q").iterator();
        String word;
        while (words.hasNext() && (word = words.next()) != null) synchronized (words) { System.out.print(word); }
        if (n == 1) System.out.println(1); else if (n == 5) System.out.println(5); else System.out.println(0);
        letter += 2;
        letter++;
        System.out.println(letter + " " + (letter - 'a') + " " + (-8 >> 1) + " " + (-8 >>> 28) + " " + (1 << 31) + " " + (byte) 200 + " " + (0xFF & ~5 ^ 010) + 0xFFFFFFFF);
    }
}
