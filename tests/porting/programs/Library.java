import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import java.util.regex.*;
import java.util.stream.*;

public class Library {
    record Person(String name, int age, String city) { }

    static void show(Object... values) { System.out.println(Arrays.toString(values)); }

    static void strings() {
        String s = "Hello, World";
        show(s.toLowerCase(), s.contains("lo"), s.startsWith("He"), s.indexOf('o', 5), s.lastIndexOf("o"), s.charAt(1), s.isEmpty());
        show(s.equalsIgnoreCase("hello, world"), s.compareTo("Help"), "ab".repeat(2), s.matches("[A-Z].*"), s.hashCode(), "a\nb\n".lines().toList());
        show(String.join("-", "a", "b"), String.join("-", Arrays.asList("a", null)), new String(new char[] {'o', 'k'}), s.chars().filter(Character::isUpperCase).count());
        StringBuilder text = new StringBuilder("x").append(1.0).append((String) null).append('c').insert(0, true);
        text.setLength(text.length() - 1);
        show(text.toString(), text.deleteCharAt(0).reverse().toString(), new StringJoiner(",", "<", ">").add("a").add("b"));
        show("""
            first "line"\t\\
              second \
            joined\s
            ""quoted""\"""", "tab\t\"q\" 'r' \101 {x}" + s.length(), "é".getBytes(java.nio.charset.StandardCharsets.UTF_8)[0]);
        Matcher found = Pattern.compile("(?<key>\\w+)=(\\d+)").matcher("a=1, bb=22");
        while (found.find()) show(found.group("key"), found.group(2), found.start());
        show(Double.parseDouble(" 1e3 "), Long.parseLong("-5"), Integer.toHexString(255), Math.floorMod(-7, 2), Math.max(1, 0.5), Math.pow(2, 3), Math.sqrt(-1), Math.ceil(-0.5));
    }

    static void collections() {
        List<String> list = new ArrayList<>(List.of("c", "a"));
        list.add(1, "b");
        list.addAll(List.of("d", "a"));
        show(list.set(0, "z"), list.indexOf("a"), list.lastIndexOf("a"), list.remove("q"), list.subList(1, 3).toString(), list.get(list.size() - 1));
        list.removeIf(each -> each.equals("d"));
        list.replaceAll(String::toUpperCase);
        list.sort(Comparator.reverseOrder());
        show(list, Collections.frequency(list, "A"), Collections.max(list));
        for (Iterator<String> each = list.iterator(); each.hasNext(); ) if (each.next().equals("A")) each.remove();
        Set<String> seen = new LinkedHashSet<>(list);
        show(list, seen.add("B"), seen.add("A"), seen, new TreeSet<>(seen), seen.containsAll(list));
        Map<String, Integer> map = new LinkedHashMap<>();
        show(map.put("a", 1), map.put("a", 2), map.putIfAbsent("b", 3), map.getOrDefault("z", 0), map.merge("a", 5, Integer::sum));
        map.compute("c", (key, old) -> old == null ? 1 : old + 1);
        map.computeIfPresent("b", (key, old) -> null);
        map.forEach((key, value) -> System.out.print(key + value / 2));
        for (Map.Entry<String, Integer> entry : map.entrySet()) System.out.print(entry.getKey() + entry.getValue() / 2);
        for (var entry : map.entrySet()) System.out.print(entry);
        show(map.keySet(), map.values(), map.entrySet(), map.containsValue(7));
        map.put("d", 4);
        map.values().removeIf(n -> n == 1);
        map.entrySet().removeIf(entry -> entry.getValue() == 4);
        show(map);
        Map<Integer, List<String>> groups = new TreeMap<>(Comparator.reverseOrder());
        for (String word : "a bb c".split(" ")) groups.computeIfAbsent(word.length(), k -> new ArrayList<>()).add(word);
        Deque<Integer> deque = new ArrayDeque<>();
        deque.push(1);
        deque.push(2);
        deque.offer(3);
        Queue<Integer> heap = new PriorityQueue<>(List.of(5, 1, 3));
        heap.add(2);
        show(groups, deque.pop(), deque.peekLast(), deque.poll(), deque.poll(), deque.poll(), heap.poll(), heap.poll());
        int[] numbers = {3, 1, 2};
        Arrays.sort(numbers);
        show(Arrays.toString(Arrays.copyOf(numbers, 4)), Arrays.stream(numbers).sum());
        Optional<String> maybe = Optional.ofNullable(null);
        show(maybe.map(String::length).orElse(-1) / 2, maybe.or(() -> Optional.of("x")).get(), maybe.orElseGet(() -> "y"));
        Optional.of(5).filter(n -> n > 1).ifPresentOrElse(n -> list.add("n" + n / 2), () -> System.out.println("none"));
        try { maybe.orElseThrow(); } catch (NoSuchElementException e) { show(list); }
    }

    static void streams() {
        List<Person> people = List.of(new Person("Ann", 31, "Oslo"), new Person("Bo", 25, "Rome"), new Person("Cy", 31, "Oslo"));
        show(people.stream().filter(p -> p.age() > 30).map(Person::name).collect(Collectors.toList()));
        show(people.stream().map(p -> p.age() / 2).filter(half -> half > 1).distinct().sorted().toList());
        show(people.stream().sorted(Comparator.comparing(Person::age).reversed().thenComparing(Person::name)).map(p -> p.name()).collect(Collectors.joining(", ", "[", "]")));
        show(people.stream().mapToInt(Person::age).average().orElse(0), people.stream().mapToDouble(Person::age).sum(), people.stream().max(Comparator.comparingInt(Person::age)).get());
        show(people.stream().collect(Collectors.groupingBy(Person::city, TreeMap::new, Collectors.mapping(Person::name, Collectors.toList()))));
        show(people.stream().collect(Collectors.partitioningBy(p -> p.age() > 99, Collectors.counting())));
        show(people.stream().collect(Collectors.toMap(Person::city, Person::age, (a, b) -> a + b, LinkedHashMap::new)));
        try { people.stream().collect(Collectors.toMap(Person::age, Function.identity())); } catch (IllegalStateException e) { show("duplicate"); }
        show(people.stream().anyMatch(p -> p.city().isEmpty()), people.stream().noneMatch(p -> p.age() < 0), people.stream().skip(1).findFirst().map(Person::name));
        show(Stream.of(List.of(1, 2), List.of(3)).flatMap(List::stream).reduce(0, (a, b) -> a * 10 + b), IntStream.rangeClosed(1, 3).mapToObj(n -> "n" + n).toList());
        show(Stream.iterate(1, n -> n * 2).limit(4).toList(), Stream.of("a", null).filter(Objects::nonNull).count(), Stream.<Object>of(1, "a", true).filter(Integer.class::isInstance).toList());
        Stream.of(1, 2, 3).peek(System.out::print).map(n -> { int next = n + 1; return next; }).filter(n -> n > 2).findFirst();
        List<Supplier<Integer>> kept = Stream.of(1, 2).<Supplier<Integer>>map(n -> () -> n).toList();
        kept.forEach(each -> System.out.print(each.get()));
        people.forEach(p -> { if (p.age() > 30) return; System.out.println(p.name()); });
        show(Map.of("a", 2, "b", 1).entrySet().stream().sorted(Map.Entry.comparingByValue()).map(Map.Entry::getKey).toArray(String[]::new).length);
    }

    static void threads() throws Exception {
        AtomicInteger counter = new AtomicInteger();
        CountDownLatch done = new CountDownLatch(4);
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0; i < 4; i++) pool.execute(() -> { counter.incrementAndGet(); done.countDown(); });
        Future<Integer> failing = pool.submit(() -> Integer.parseInt("x"));
        try { failing.get(); } catch (ExecutionException e) { show(e.getCause().getMessage()); }
        pool.shutdown();
        show(done.await(60, TimeUnit.SECONDS), pool.awaitTermination(60, TimeUnit.SECONDS), counter.getAndIncrement(), counter);
        show(Duration.ofMillis(61500), Duration.ofSeconds(2).toMillis(), LocalDate.of(2024, 2, 28).plusDays(2), LocalDateTime.of(2024, 1, 2, 3, 4));
    }

    public static void main(String[] args) throws Exception {
        strings();
        collections();
        streams();
        threads();
    }
}
