import java.util.List;
import java.util.Set;
import org.redisson.Redisson;
import org.redisson.api.RBloomFilterNative;
import org.redisson.api.RedissonClient;
import org.redisson.api.bloomfilter.BloomFilterInfoOption;
import org.redisson.api.bloomfilter.BloomFilterInitArgs;
import org.redisson.api.bloomfilter.BloomFilterInsertArgs;
import org.redisson.config.Config;
import org.redisson.config.Protocol;

/** Drives RBloomFilterNative, in both protocols, on the server whose URL is the argument. */
public class Native {
    public static void main(String[] args) {
        // Redisson's threads would keep a failed run alive.
        try {
            for (Protocol protocol : Protocol.values()) {
                Config config = new Config().setProtocol(protocol);
                config.useSingleServer().setAddress(args[0]).setTimeout(60_000);
                drive(Redisson.create(config), protocol.name());
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    static void drive(RedissonClient client, String name) {
        RBloomFilterNative<String> filter = client.getBloomFilterNative(name);
        filter.init(BloomFilterInitArgs.create().errorRate(0.01).capacity(1000).expansionRate(4));
        same(List.of(true, false), List.of(filter.add("x"), filter.add("x")));
        same(Set.of("y"), filter.add(List.of("x", "y")));
        same(Set.of("z"), filter.insert(BloomFilterInsertArgs.elements(List.of("y", "z")).noCreate(true)));
        same(List.of(true, false), List.of(filter.exists("z"), filter.exists("w")));
        same(3L, filter.count());
        same(4L, filter.getInfo().getExpansionRate());
        // In RESP3, RedisBloom's reply for one field is a map, which Redisson cannot decode.
        if (client.getConfig().getProtocol() == Protocol.RESP2) {
            same(1000L, filter.getInfo(BloomFilterInfoOption.CAPACITY));
        }

        RBloomFilterNative<String> copy = client.getBloomFilterNative(name + " copy");
        var chunk = filter.scanDump(0);
        for (; chunk.getIterator() != 0; chunk = filter.scanDump(chunk.getIterator())) {
            copy.loadChunk(chunk.getIterator(), chunk.getData());
        }
        same(Set.of("x", "z"), copy.exists(List.of("w", "x", "z")));
    }

    static void same(Object expected, Object found) {
        if (!expected.equals(found)) {
            throw new AssertionError("expected " + expected + ", found " + found);
        }
    }
}
