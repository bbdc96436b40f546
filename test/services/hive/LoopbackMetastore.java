import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's own metastore, with the tables that its locks need. Its usual main would listen on every interface. */
public class LoopbackMetastore {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    TxnDbUtil.prepDb(conf);
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new ThriftHiveMetastore.Processor<>(handler))).serve();
  }
}
