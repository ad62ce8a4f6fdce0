import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.BufferedInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

/** Given CODEC, FILTER and LIST, prints the best seconds for looking up every line, and the hits. */
class MightContain {
    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "bytes" -> time(args, Funnels.byteArrayFunnel(), String::getBytes);
            case "utf8" -> time(args, Funnels.stringFunnel(UTF_8), line -> line);
            case "utf16" -> time(args, Funnels.unencodedCharsFunnel(), line -> line);
            case "long" -> time(args, Funnels.longFunnel(), Long::valueOf);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    @SuppressWarnings("unchecked")
    static <T> void time(String[] args, Funnel<T> funnel, Function<String, T> key) throws Exception {
        var file = new BufferedInputStream(Files.newInputStream(Path.of(args[1])));
        var filter = BloomFilter.readFrom(file, funnel);
        T[] keys = (T[]) Files.lines(Path.of(args[2])).map(key).toArray();
        long best = Long.MAX_VALUE;
        int hits = 0;
        // One round more than ours, for the JIT.
        for (int round = 0; round < 4; round++) {
            long start = System.nanoTime();
            hits = count(filter, keys);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best / 1e9 + " " + hits);
    }

    static <T> int count(BloomFilter<T> filter, T[] keys) {
        int hits = 0;
        for (T key : keys) {
            hits += filter.mightContain(key) ? 1 : 0;
        }
        return hits;
    }
}
