import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.BufferedInputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Given FILTER and LIST, prints the best seconds for looking up every line, and the hits. */
class MightContain {
    public static void main(String[] args) throws Exception {
        var file = new BufferedInputStream(Files.newInputStream(Path.of(args[0])));
        var filter = BloomFilter.readFrom(file, Funnels.byteArrayFunnel());
        byte[][] keys = Files.lines(Path.of(args[1])).map(String::getBytes).toArray(byte[][]::new);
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

    static int count(BloomFilter<byte[]> filter, byte[][] keys) {
        int hits = 0;
        for (byte[] key : keys) {
            hits += filter.mightContain(key) ? 1 : 0;
        }
        return hits;
    }
}
