import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

/**
 * The real Guava's side of the exchange. For each codec C it reads the keys in C.txt, writes their
 * filter to C.theirs, and copies to C.found the lines of C.probes that the filter C.ours may hold.
 */
class GuavaPeer {
    public static void main(String[] args) throws Exception {
        exchange("utf8", Funnels.stringFunnel(StandardCharsets.UTF_8), line -> line);
        exchange("bytes", Funnels.byteArrayFunnel(), line -> line.getBytes(StandardCharsets.UTF_8));
        exchange("utf16", Funnels.unencodedCharsFunnel(), line -> line);
        exchange("long", Funnels.longFunnel(), Long::valueOf);
        exchange("int", Funnels.integerFunnel(), Integer::valueOf);
    }

    static <T> void exchange(String codec, Funnel<T> funnel, Function<String, T> key) throws Exception {
        var theirs = BloomFilter.create(funnel, 5000, 0.01);
        Files.readAllLines(Path.of(codec + ".txt")).forEach(line -> theirs.put(key.apply(line)));
        theirs.writeTo(Files.newOutputStream(Path.of(codec + ".theirs")));

        var ours = BloomFilter.readFrom(Files.newInputStream(Path.of(codec + ".ours")), funnel);
        var probes = Files.readAllLines(Path.of(codec + ".probes"));
        probes.removeIf(line -> !ours.mightContain(key.apply(line)));
        Files.write(Path.of(codec + ".found"), probes);
    }
}
